// Follows arithmetic on shapes. It works on primitives, so every operator takes part: Shape,
// Gather, Concat, Where and the rest need no code of their own for it.
#pragma once

#include <functional>
#include <optional>
#include <unordered_map>

#include "ir/graph.h"

namespace pumice::ops {

/// A whole number as an element of any type.
inline Scalar to_scalar(int64_t number, DType dtype) {
  return convert(Scalar::from_integer(number), DType::i64, dtype);
}

/// Whether a tensor of this type is a few integers.
bool could_be_sizes(const ir::Type& type);

/// Whether `node` computes a few numbers from a few others and from constants.
bool is_shape_arithmetic(const ir::Graph& graph, const ir::Node& node);

/// The elements that `node` stores, if they are a few whole numbers that follow from sizes,
/// constants and the `known` values. A comparison is settled by `decide(a)`: whether `a >= 0`.
std::optional<Syms> symbolic_elements(const ir::Graph& graph, const ir::Node& node,
                                      const std::unordered_map<ir::ValueId, Syms>& known,
                                      const std::function<bool(const Sym&)>& decide);

}  // namespace pumice::ops
