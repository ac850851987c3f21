// Typed functions for the common operators. Each is Graph::op on the graph of its first Value, and
// means what ONNX's operator of that name does. Graph::op has all the others.
#pragma once

#include <cstdint>
#include <string>
#include <type_traits>
#include <vector>

#include "pumice/value.h"

#pragma GCC visibility push(default)
namespace pumice {

/// Each list has an item per spatial axis; `pads` has all the beginnings, then all the ends. An
/// empty list means ONNX's default.
struct Window {
  std::vector<int64_t> strides = {};
  std::vector<int64_t> pads = {};
  std::vector<int64_t> dilations = {};
  /// For convolutions only.
  int64_t group = 1;
};

Value conv(const Value& x, const Value& weights, const Window& window = {});
Value conv(const Value& x, const Value& weights, const Value& bias, const Window& window = {});
Value conv_transpose(const Value& x, const Value& weights, const Window& window = {});
Value conv_transpose(const Value& x, const Value& weights, const Value& bias,
                     const Window& window = {});
Value max_pool(const Value& x, const Shape& kernel_shape, const Window& window = {});
Value average_pool(const Value& x, const Shape& kernel_shape, const Window& window = {});
Value global_average_pool(const Value& x);
Value matmul(const Value& a, const Value& b);

Value softmax(const Value& x, int64_t axis = -1);
Value layer_normalization(const Value& x, const Value& scale, const Value& bias, int64_t axis = -1,
                          double epsilon = 1e-5);
/// Over all axes if none is given.
Value reduce_sum(const Value& x, const std::vector<int64_t>& axes = {}, bool keepdims = true);
Value reduce_mean(const Value& x, const std::vector<int64_t>& axes = {}, bool keepdims = true);
Value reduce_max(const Value& x, const std::vector<int64_t>& axes = {}, bool keepdims = true);
Value reduce_min(const Value& x, const std::vector<int64_t>& axes = {}, bool keepdims = true);

Value reshape(const Value& x, const Shape& shape, const Layout& layout = {});
Value transpose(const Value& x, const std::vector<int64_t>& perm);
Value concat(const Values& parts, int64_t axis);
Value slice(const Value& x, int64_t axis, int64_t start, int64_t end, int64_t step = 1);
Value gather(const Value& x, const Operand& indices, int64_t axis = 0);
Value cast(const Value& x, DType dtype);

Value abs(const Value& x);
Value cos(const Value& x);
Value erf(const Value& x);
Value exp(const Value& x);
Value floor(const Value& x);
Value gelu(const Value& x);
Value log(const Value& x);
Value relu(const Value& x);
Value sigmoid(const Value& x);
Value sin(const Value& x);
Value sqrt(const Value& x);
Value tanh(const Value& x);
Value clip(const Value& x, const Operand& min, const Operand& max);
Value max(const Value& a, const Operand& b);
Value min(const Value& a, const Operand& b);
Value pow(const Value& base, const Operand& exponent);
Value equal(const Value& a, const Operand& b);
Value where(const Value& condition, const Operand& yes, const Operand& no);

/// For the templates below. Not for callers: it may change.
namespace detail {

/// Two Values, or a Value and a number, which takes its type.
template <class A, class B>
concept CombinesWith = (std::is_same_v<A, Value> &&
                        (std::is_same_v<B, Value> || std::is_arithmetic_v<B>)) ||
                       (std::is_arithmetic_v<A> && std::is_same_v<B, Value>);

Value binary(const char* type, const Operand& a, const Operand& b);

}  // namespace detail

Value operator-(const Value& x);

template <class A, detail::CombinesWith<A> B>
Value operator+(const A& a, const B& b) {
  return detail::binary("Add", a, b);
}
template <class A, detail::CombinesWith<A> B>
Value operator-(const A& a, const B& b) {
  return detail::binary("Sub", a, b);
}
template <class A, detail::CombinesWith<A> B>
Value operator*(const A& a, const B& b) {
  return detail::binary("Mul", a, b);
}
template <class A, detail::CombinesWith<A> B>
Value operator/(const A& a, const B& b) {
  return detail::binary("Div", a, b);
}
template <class A, detail::CombinesWith<A> B>
Value operator<(const A& a, const B& b) {
  return detail::binary("Less", a, b);
}
template <class A, detail::CombinesWith<A> B>
Value operator<=(const A& a, const B& b) {
  return detail::binary("LessOrEqual", a, b);
}
template <class A, detail::CombinesWith<A> B>
Value operator>(const A& a, const B& b) {
  return detail::binary("Greater", a, b);
}
template <class A, detail::CombinesWith<A> B>
Value operator>=(const A& a, const B& b) {
  return detail::binary("GreaterOrEqual", a, b);
}

}  // namespace pumice
#pragma GCC visibility pop
