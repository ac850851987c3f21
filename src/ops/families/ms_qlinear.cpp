// ONNX Runtime's operators on 8-bit tensors, as its quantizers write them.
#include "base/lists.h"
#include "ops/compose.h"
#include "ops/families.h"
#include "ops/invoke.h"

namespace pumice::ops {
namespace {

/// Input `first` as floats. Its scale and its zero point follow it.
Tensor dequantized(Builder& b, const Call& call, size_t first) {
  require(product(call.input(first + 1).shape()) == 1, "input {} must have one scale", first);
  return invoke(b, "DequantizeLinear",
                {call.input(first), call.input(first + 1), optional_input(call, first + 2)});
}

/// `y` by the scale in input `scale`, and by the zero point after it or else a zero of `dtype`.
Tensor quantized(Builder& b, const Call& call, const Tensor& y, size_t scale, DType dtype) {
  require(product(call.input(scale).shape()) == 1, "the output must have one scale");
  const Tensor zero_point =
      optional_input(call, scale + 1).value_or(filled(b, {}, Expr::number(0, dtype)));
  return invoke(b, "QuantizeLinear", {y, call.input(scale), zero_point});
}

Tensor channels_first(Builder& b, const Call& call, const Tensor& x) {
  if (!call.flag("channels_last")) return x;
  return transpose(b, x, concatenated({0, x.axis(-1)}, sequence(x.axis(1), x.rank() - 1)));
}

Tensor channels_as_given(Builder& b, const Call& call, const Tensor& y) {
  if (!call.flag("channels_last")) return y;
  return transpose(b, y, concatenated(concatenated({0}, sequence(2, y.rank())), {1}));
}

Lowering unary(const std::string& type) {
  return [type](Builder& b, const Call& call) {
    const Tensor x = channels_first(b, call, dequantized(b, call, 0));
    const Tensor y = invoke(b, type, {x}, call.operation().attributes);
    return quantized(b, call, channels_as_given(b, call, y), 3, call.input(0).dtype());
  };
}

/// An element with its scale and its zero point, all in fp32.
struct Operand {
  Expr code;
  Expr scale;
  Expr zero;
};

// These two follow the order of ONNX Runtime's arithmetic. Calibrated scales are often in simple
// ratios, which puts half of all results on a tie, and the order decides which way those go.
Expr sum_in_steps(const Operand& x, const Operand& y, const Operand& result) {
  const Expr x_ratio = x.scale / result.scale;
  const Expr y_ratio = y.scale / result.scale;
  const Expr offset = result.zero - (x_ratio * x.zero + y_ratio * y.zero);
  return x.code * x_ratio + (y.code * y_ratio + offset);
}

Expr product_in_steps(const Operand& x, const Operand& y, const Operand& result) {
  return (x.code - x.zero) * (y.code - y.zero) * (x.scale * y.scale / result.scale) + result.zero;
}

Lowering binary(Expr (*steps)(const Operand&, const Operand&, const Operand&)) {
  return [steps](Builder& b, const Call& call) {
    const DType dtype = call.input(0).dtype();
    require(dtype == DType::u8 || dtype == DType::i8, "input 0 must hold 8-bit integers, not {}",
            dtype);
    const auto operand = [&](const Expr& code, size_t scale) {
      const Expr zero =
          call.has_input(scale + 1) ? scalar_of(call.input(scale + 1)) : Expr::number(0, dtype);
      require(code.dtype() == dtype && zero.dtype() == dtype,
              "all operands and zero points must be {}", dtype);
      return Operand{code.cast(DType::f32), scalar_of(float_input(call, scale)).cast(DType::f32),
                     zero.cast(DType::f32)};
    };
    return elementwise(b, {call.input(0), call.input(3)}, [&](const Exprs& e) {
      return saturate(
          round(steps(operand(e[0], 1), operand(e[1], 4), operand(Expr::number(0, dtype), 6))),
          dtype);
    });
  };
}

Results lower_softmax(Builder& b, const Call& call) {
  const Attributes attributes = {{"axis", call.integer("axis", -1)},
                                 {"to_last_axis", int64_t{call.attribute<int64_t>("opset") < 13}}};
  const Tensor y = invoke(b, "Softmax", {dequantized(b, call, 0)}, attributes);
  return quantized(b, call, y, 3, call.input(0).dtype());
}

Results lower_reduce_mean(Builder& b, const Call& call) {
  const Tensor axes = from_integers(b, ir::to_syms(call.ints("axes")));
  const Tensor y =
      invoke(b, "ReduceMean", {dequantized(b, call, 0), axes}, call.operation().attributes);
  return quantized(b, call, y, 3, call.input(0).dtype());
}

Results lower_concat(Builder& b, const Call& call) {
  Inputs parts;
  for (size_t i = 2; i < call.input_count(); i += 3) parts.emplace_back(dequantized(b, call, i));
  const Tensor y = invoke(b, "Concat", parts, call.operation().attributes);
  return quantized(b, call, y, 0, call.input(2).dtype());
}

Results lower_where(Builder& b, const Call& call) {
  const Tensor y =
      invoke(b, "Where", {call.input(0), dequantized(b, call, 1), dequantized(b, call, 4)});
  return quantized(b, call, y, 7, call.input(1).dtype());
}

Results lower_conv(Builder& b, const Call& call) {
  Inputs inputs = {channels_first(b, call, call.input(0))};
  while (inputs.size() < call.input_count()) inputs.push_back(optional_input(call, inputs.size()));
  return channels_as_given(b, call, invoke(b, "QLinearConv", inputs, call.operation().attributes));
}

Tensor integer_sums(Builder& b, const Inputs& operands_and_zero_points) {
  return invoke(b, "MatMulInteger", operands_and_zero_points, {{"becomes_float", int64_t{1}}});
}

/// Integer sums times their operands' scales, in fp32.
Tensor rescaled(Builder& b, const Tensor& sums, const Tensor& left, const Tensor& right,
                double alpha = 1) {
  require_broadcasts_to(b, left, sums.shape());
  require_broadcasts_to(b, right, sums.shape());
  return elementwise(b, {sums, left, right}, [&](const Exprs& e) {
    return e[0].cast(DType::f32) * (alpha * widen(e[1]) * widen(e[2]));
  });
}

Results lower_gemm(Builder& b, const Call& call) {
  const auto matrix = [&](size_t input, std::string_view transposed) {
    return transpose(b, call.input(input),
                     call.flag(transposed) ? std::vector{1, 0} : std::vector{0, 1});
  };
  const Tensor sums = integer_sums(b, {matrix(0, "transA"), matrix(3, "transB"),
                                       optional_input(call, 2), optional_input(call, 5)});
  const Tensor y = rescaled(b, add_input(b, sums, call, 6), float_input(call, 1),
                            float_input(call, 4), call.real("alpha", 1));
  return call.has_input(7) ? quantized(b, call, y, 7, call.input(0).dtype()) : y;
}

Results lower_product_to_float(Builder& b, const Call& call) {
  const Tensor sums = integer_sums(
      b, {call.input(0), call.input(1), optional_input(call, 4), optional_input(call, 5)});
  const Tensor y = rescaled(b, sums, float_input(call, 2), float_input(call, 3));
  return add_input(b, cast(b, y, call.input(2).dtype()), call, 6);
}

Results lower_dynamic_product(Builder& b, const Call& call) {
  const Tensors x = invoke_all(b, "DynamicQuantizeLinear", {call.input(0)}, {}, 3);
  const Tensor sums = integer_sums(b, {x[0], call.input(1), x[2], optional_input(call, 3)});
  return add_input(b, rescaled(b, sums, x[1], float_input(call, 2)), call, 4);
}

}  // namespace

void add_ms_qlinear(Registry& operators) {
  operators["com.microsoft::DynamicQuantizeMatMul"] = lower_dynamic_product;
  operators["com.microsoft::MatMulIntegerToFloat"] = lower_product_to_float;
  operators["com.microsoft::QGemm"] = lower_gemm;
  operators["com.microsoft::QLinearAdd"] = binary(sum_in_steps);
  operators["com.microsoft::QLinearAveragePool"] = unary("AveragePool");
  operators["com.microsoft::QLinearConcat"] = lower_concat;
  operators["com.microsoft::QLinearConv"] = lower_conv;
  operators["com.microsoft::QLinearGlobalAveragePool"] = unary("GlobalAveragePool");
  operators["com.microsoft::QLinearLeakyRelu"] = unary("LeakyRelu");
  operators["com.microsoft::QLinearMul"] = binary(product_in_steps);
  operators["com.microsoft::QLinearReduceMean"] = lower_reduce_mean;
  operators["com.microsoft::QLinearSigmoid"] = unary("Sigmoid");
  operators["com.microsoft::QLinearSoftmax"] = lower_softmax;
  operators["com.microsoft::QLinearWhere"] = lower_where;
}

}  // namespace pumice::ops
