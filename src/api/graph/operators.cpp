#include "pumice/operators.h"

#include "api/graph/planning.h"
#include "api/graph_access.h"
#include "base/error.h"

namespace pumice {
namespace {

Value op(const std::string& type, const Operands& inputs, const Attributes& attributes = {},
         const Layout& layout = {}) {
  for (const Operand& input : inputs) {
    const auto* value = std::get_if<Value>(&input.content());
    if (value == nullptr) continue;
    drafting::Draft& draft = GraphAccess::draft(*value);
    return draft.add(plan_operator(draft, {type, inputs, attributes, 1, {layout}}))[0];
  }
  fail<ModelError>("{} needs a value", type);
}

Attributes attributes_of(const Window& window, const Shape& kernel_shape = {}) {
  Attributes attributes;
  const auto set = [&](const char* name, const std::vector<int64_t>& list) {
    if (!list.empty()) attributes.emplace(name, list);
  };
  set("kernel_shape", kernel_shape);
  set("strides", window.strides);
  set("pads", window.pads);
  set("dilations", window.dilations);
  if (window.group != 1) attributes.emplace("group", window.group);
  return attributes;
}

Value reduced(const char* type, const Value& x, const std::vector<int64_t>& axes, bool keepdims) {
  return op(type, {x, axes}, {{"keepdims", keepdims}});
}

}  // namespace

Value conv(const Value& x, const Value& weights, const Window& window) {
  return op("Conv", {x, weights}, attributes_of(window));
}

Value conv(const Value& x, const Value& weights, const Value& bias, const Window& window) {
  return op("Conv", {x, weights, bias}, attributes_of(window));
}

Value conv_transpose(const Value& x, const Value& weights, const Window& window) {
  return op("ConvTranspose", {x, weights}, attributes_of(window));
}

Value conv_transpose(const Value& x, const Value& weights, const Value& bias,
                     const Window& window) {
  return op("ConvTranspose", {x, weights, bias}, attributes_of(window));
}

Value max_pool(const Value& x, const Shape& kernel_shape, const Window& window) {
  return op("MaxPool", {x}, attributes_of(window, kernel_shape));
}

Value average_pool(const Value& x, const Shape& kernel_shape, const Window& window) {
  return op("AveragePool", {x}, attributes_of(window, kernel_shape));
}

Value global_average_pool(const Value& x) { return op("GlobalAveragePool", {x}); }
Value matmul(const Value& a, const Value& b) { return op("MatMul", {a, b}); }
Value softmax(const Value& x, int64_t axis) { return op("Softmax", {x}, {{"axis", axis}}); }

Value layer_normalization(const Value& x, const Value& scale, const Value& bias, int64_t axis,
                          double epsilon) {
  return op("LayerNormalization", {x, scale, bias}, {{"axis", axis}, {"epsilon", epsilon}});
}

Value reduce_sum(const Value& x, const std::vector<int64_t>& axes, bool keepdims) {
  return reduced("ReduceSum", x, axes, keepdims);
}

Value reduce_mean(const Value& x, const std::vector<int64_t>& axes, bool keepdims) {
  return reduced("ReduceMean", x, axes, keepdims);
}

Value reduce_max(const Value& x, const std::vector<int64_t>& axes, bool keepdims) {
  return reduced("ReduceMax", x, axes, keepdims);
}

Value reduce_min(const Value& x, const std::vector<int64_t>& axes, bool keepdims) {
  return reduced("ReduceMin", x, axes, keepdims);
}

Value reshape(const Value& x, const Shape& shape, const Layout& layout) {
  return op("Reshape", {x, shape}, {}, layout);
}

Value transpose(const Value& x, const std::vector<int64_t>& perm) {
  return op("Transpose", {x}, {{"perm", perm}});
}

Value concat(const Values& parts, int64_t axis) {
  return op("Concat", Operands(parts.begin(), parts.end()), {{"axis", axis}});
}

Value slice(const Value& x, int64_t axis, int64_t start, int64_t end, int64_t step) {
  return op("Slice", {x, Shape{start}, Shape{end}, Shape{axis}, Shape{step}});
}

Value gather(const Value& x, const Operand& indices, int64_t axis) {
  return op("Gather", {x, indices}, {{"axis", axis}});
}

Value cast(const Value& x, DType dtype) { return op("Cast", {x}, {{"to", dtype}}); }

Value abs(const Value& x) { return op("Abs", {x}); }
Value cos(const Value& x) { return op("Cos", {x}); }
Value erf(const Value& x) { return op("Erf", {x}); }
Value exp(const Value& x) { return op("Exp", {x}); }
Value floor(const Value& x) { return op("Floor", {x}); }
Value gelu(const Value& x) { return op("Gelu", {x}); }
Value log(const Value& x) { return op("Log", {x}); }
Value relu(const Value& x) { return op("Relu", {x}); }
Value sigmoid(const Value& x) { return op("Sigmoid", {x}); }
Value sin(const Value& x) { return op("Sin", {x}); }
Value sqrt(const Value& x) { return op("Sqrt", {x}); }
Value tanh(const Value& x) { return op("Tanh", {x}); }
Value operator-(const Value& x) { return op("Neg", {x}); }

Value clip(const Value& x, const Operand& min, const Operand& max) {
  return op("Clip", {x, min, max});
}
Value max(const Value& a, const Operand& b) { return op("Max", {a, b}); }
Value min(const Value& a, const Operand& b) { return op("Min", {a, b}); }
Value pow(const Value& base, const Operand& exponent) { return op("Pow", {base, exponent}); }
Value equal(const Value& a, const Operand& b) { return op("Equal", {a, b}); }

Value where(const Value& condition, const Operand& yes, const Operand& no) {
  return op("Where", {condition, yes, no});
}

Value detail::binary(const char* type, const Operand& a, const Operand& b) {
  return op(type, {a, b});
}

}  // namespace pumice
