#include "ops/point.h"

#include "base/lists.h"

namespace pumice::ops {
namespace {

/// Constants up to this size may come from folding, which makes them anew for each lowering.
constexpr size_t max_hashed_bytes = size_t{1} << 15U;

Fingerprint identify(const Carried& tensor) {
  Fingerprint result = Fingerprint::of(tensor.kind, tensor.dtype, tensor.shape, tensor.elements);
  if (tensor.kind != Carried::Kind::constant) return result;
  const Array& array = tensor.array;
  return array.nbytes() > max_hashed_bytes
             ? Fingerprint::of(result, reinterpret_cast<uintptr_t>(array.data()))
             : Fingerprint::of(result, std::span(array.data(), array.nbytes()));
}

}  // namespace

std::vector<Array> Point::data() const {
  std::vector<Array> arrays;
  for (const Value& value : values) {
    for (const Carried& tensor : value.tensors) {
      if (tensor.kind == Carried::Kind::data) arrays.push_back(tensor.array);
    }
  }
  return arrays;
}

Syms Point::variables() const {
  Syms found;
  for (const Value& value : values) {
    for (const Carried& tensor : value.tensors) {
      for (const Sym& a : concatenated(tensor.shape, tensor.elements)) {
        add_variables(a, found);
      }
    }
  }
  return found;
}

Fingerprint Point::fingerprint() const {
  Fingerprint result = Fingerprint::of(position);
  for (const Value& value : values) {
    result.add(Fingerprint::of(value.name, value.form, map_each(value.tensors, identify)));
  }
  return result;
}

}  // namespace pumice::ops
