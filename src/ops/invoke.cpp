#include "ops/invoke.h"

#include "ops/compose.h"

namespace pumice::ops {

Tensors invoke_all(Builder& b, const std::string& type, Inputs inputs, Attributes attributes,
                   size_t count) {
  const Operation operation = {.type = type,
                               .outputs = std::vector<std::string>(count, "wanted"),
                               .attributes = std::move(attributes)};
  try {
    Tensors outputs = lowering_of(type)(b, Call(operation, std::move(inputs))).tensors;
    outputs.resize(count);
    return outputs;
  } catch (const Error&) {
    rethrow_with_context("in its " + type);
  }
}

Tensor invoke(Builder& b, const std::string& type, Inputs inputs, Attributes attributes) {
  return invoke_all(b, type, std::move(inputs), std::move(attributes), 1)[0];
}

OptionalTensor optional_input(const Call& call, size_t i) {
  return call.has_input(i) ? OptionalTensor(call.input(i)) : std::nullopt;
}

Tensor add_input(Builder& b, const Tensor& x, const Call& call, size_t i) {
  if (!call.has_input(i)) return x;
  require_broadcasts_to(b, call.input(i), x.shape());
  return invoke(b, "Add", {x, call.input(i)});
}

Tensor slice(Builder& b, const Tensor& x, int axis, const Sym& first, const Sym& count) {
  require(b.at_least(first, 0) && b.at_least(count, 0) && b.at_least(x.dim(axis), first + count),
          "axis {} of {} does not hold {} elements from {} on", axis, x.shape(), count, first);
  return b.map(with(x.shape(), axis, count),
               [&](const Index& i) { return x(with(i, axis, i[axis] + first)); });
}

void refuse_extras(const Call& call, size_t first, const std::vector<std::string>& flags) {
  for (size_t i = first; i < call.input_count(); ++i) {
    require<UnsupportedError>(!call.has_input(i), "input {} is not supported", i);
  }
  for (const std::string& flag : flags) {
    require<UnsupportedError>(call.integer(flag, 0) <= 0, "the attribute '{}' is not supported",
                              flag);
  }
}

}  // namespace pumice::ops
