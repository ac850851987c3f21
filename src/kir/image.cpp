#include "kir/image.h"

#include <algorithm>

#include "base/error.h"
#include "kir/bits.h"
#include "kir/rounding.h"

namespace pumice::kir {
namespace {

/// An image may round or clamp in its own way, so it only gets numbers that it holds exactly.
Value as_lane(Value value, DType dtype) {
  if (bits_of(dtype) == 32) return value;
  if (dtype != DType::f16) return from_bits(to_bits(value, dtype), texel_dtype(dtype));
  return nearest_half(value);
}

}  // namespace

DType texel_dtype(DType dtype) {
  if (is_integer(dtype) || dtype == DType::f16 || dtype == DType::f32) return dtype;
  return size_of(dtype) == 1 ? DType::u8 : DType::u16;
}

Image::Image(Builder& k, Memory::Kind kind, std::string name, DType dtype, Storage storage,
             Place extents)
    : k_(&k),
      dtype_(dtype),
      memory_(k.add_memory({kind, std::move(name), 0, storage, texel_dtype(dtype)})),
      extents_(std::move(extents)) {}

Value Image::coordinates(const Place& texel) const {
  Values values = {k_->value(texel[0]), k_->value(texel[1])};
  if (k_->memory(memory_).storage == Storage::texture3d) values.push_back(k_->value(texel[2]));
  return vector(values);
}

Value Image::load(const Place& texel, const Sym& lane, Value guard) const {
  if (guard.is_false()) return k_->number(0, widened(dtype_));
  // Clamping, unlike the guard, is the same for all lanes, so they still share one fetch.
  Place safe = texel;
  for (size_t i = 0; i < safe.size() && !guard.is_true(); ++i)
    safe.at(i) = max(min(texel.at(i), extents_.at(i) - 1), 0);
  const DType held = texel_dtype(dtype_);
  const Value whole = k_->emit(Op::fetch, {widened(held), lanes}, {coordinates(safe)}, 0, memory_);

  Value loaded = whole[lane.range().lo];
  for (int64_t i = lane.range().lo + 1; i <= lane.range().hi; ++i)
    loaded = select(k_->less(lane, i), loaded, whole[i]);
  loaded = select(guard, loaded, loaded.like(0));
  return held == dtype_ ? loaded : from_bits(loaded, dtype_);
}

void Image::store_texel(std::span<const Element* const> elements, int64_t filled) const {
  Values values(lanes, k_->number(0, widened(texel_dtype(dtype_))));
  std::array<bool, lanes> is_given = {};
  Value any = k_->boolean(false);
  for (const Element* element : elements) any = any | element->guard;
  for (const Element* element : elements) {
    invariant(element->lane.is_constant(), "a store goes to lane {} of a texel", element->lane);
    const int64_t lane = element->lane.constant();
    is_given.at(lane) = true;
    const Value exact = as_lane(element->value, dtype_);
    const bool decides = element->guard.place() == any.place();
    values[lane] = decides ? exact : select(element->guard, exact, values[lane]);
  }
  invariant(std::count(is_given.begin(), is_given.begin() + filled, true) == filled,
            "a thread stores part of a texel");
  k_->when(any, [&] {
    const Value texel = vector(values);
    k_->emit(Op::store_texel, texel.type(), {coordinates(elements[0]->texel), texel}, 0, memory_);
  });
}

void Image::store(std::span<const Element> elements, int64_t filled) const {
  FingerprintMap<size_t> numbers;
  std::vector<std::vector<const Element*>> texels;
  for (const Element& element : elements) {
    const auto& [x, y, z] = element.texel;
    const size_t number = numbers.emplace(Fingerprint::of(x, y, z), texels.size()).first->second;
    texels.resize(std::max(texels.size(), number + 1));
    texels[number].push_back(&element);
  }
  for (const std::vector<const Element*>& texel : texels) {
    const auto is_absent = [](const Element* element) { return element->guard.is_false(); };
    if (!std::ranges::all_of(texel, is_absent)) store_texel(texel, filled);
  }
}

}  // namespace pumice::kir
