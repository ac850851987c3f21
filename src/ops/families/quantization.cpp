// Linear quantization, and the products of quantized tensors.
#include "base/lists.h"
#include "base/narrow.h"
#include "ops/compose.h"
#include "ops/elementary.h"
#include "ops/families.h"
#include "ops/narrowing.h"
#include "ops/products.h"

namespace pumice::ops {
namespace {

bool is_single(const Tensor& tensor) { return product(tensor.shape()) == 1; }

/// The type that an attribute names, where 0 means that it names none.
DType named_type(const Call& call, std::string_view attribute, DType fallback) {
  const int64_t code = call.integer(attribute, 0);
  return code == 0 ? fallback : dtype_from_onnx(code);
}

Expr quantize(const Expr& steps, const Expr& zero_point) {
  const DType dtype = zero_point.dtype();
  const Expr whole = round(steps) + zero_point.cast(steps.dtype());
  if (is_narrow_integer(dtype)) return clamp_to_narrow(whole, dtype).cast(dtype);
  require(is_integer(dtype), "cannot quantize to {}", dtype);
  return saturate(whole, dtype);
}

/// The scale or zero point, which is input `input`, for element `i` of input 0. There is one for
/// the tensor, one for each position on an axis, or one for each block along it.
Expr parameter(Builder& b, const Call& call, size_t input, const Index& i) {
  const Tensor& x = call.input(0);
  const Tensor& values = call.input(input);
  if (is_single(values)) return scalar_of(values);
  const std::string_view what = input == 1 ? "the scale" : "the zero point";
  const int axis = x.axis(call.integer("axis", 1));
  const int64_t block = call.integer("block_size", 0);
  require(block >= 0, "block_size is {}, but must not be negative", block);
  if (block == 0) {
    require_shape(b, values, {x.dim(axis)}, what);
    return values({i[axis]});
  }
  require_shape(b, values, with(x.shape(), axis, (x.dim(axis) + (block - 1)) / block), what);
  return values(with(i, axis, i[axis] / block));
}

Results lower_quantize(Builder& b, const Call& call) {
  const Tensor& x = call.input(0);
  const DType implied = call.has_input(2) ? call.input(2).dtype() : DType::u8;
  const DType dtype = named_type(call, "output_dtype", implied);
  require(!call.has_input(2) || dtype == implied, "output_dtype is {}, but the zero point is {}",
          dtype, implied);
  const DType given = named_type(call, "precision", call.input(1).dtype());
  const DType precision = is_float(given) ? given : DType::f32;
  const auto rounded = [&](const Expr& e) { return widen(e.cast(precision)); };
  return b.map(x.shape(), [&](const Index& i) {
    const Expr zero_point = call.has_input(2) ? parameter(b, call, 2, i) : Expr::number(0, dtype);
    const Expr steps = rounded(rounded(x(i)) / rounded(parameter(b, call, 1, i)));
    if (!is_narrow(dtype) || is_narrow_integer(dtype)) return quantize(steps, zero_point);
    return to_narrow(zero_point.is_number(0) ? steps : steps + zero_point.cast(steps.dtype()),
                     dtype, call);
  });
}

void require_quantized(const Call& call, size_t input, size_t zero_point) {
  const DType dtype = call.input(input).dtype();
  require(is_integer(dtype) || is_narrow(dtype), "input {} must be quantized, not {}", input,
          dtype);
  if (!call.has_input(zero_point)) return;
  require(call.input(zero_point).dtype() == dtype, "input {} is {}, but its zero point is {}",
          input, dtype, call.input(zero_point).dtype());
}

Results lower_dequantize(Builder& b, const Call& call) {
  const Tensor& x = call.input(0);
  require_quantized(call, 0, 2);
  const bool has_powers = call.input(1).dtype() == DType::f8e8m0;
  const DType dtype =
      named_type(call, "output_dtype", has_powers ? DType::f32 : float_input(call, 1).dtype());
  return b.map(x.shape(), [&](const Index& i) {
    Expr steps = to_real(x(i));
    if (call.has_input(2)) steps = steps - to_real(parameter(b, call, 2, i));
    return (steps * parameter(b, call, 1, i).cast(steps.dtype())).cast(dtype);
  });
}

Results lower_dynamic_quantize(Builder& b, const Call& call) {
  const Tensor& x = float_input(call, 0);
  const auto bound = [&](ScalarOp op) {
    const Tensor extreme =
        b.reduce(op, {}, x.shape(), [&](const Index&, const Index& r) { return x(r); });
    return Expr::apply(op, {widen(extreme({})), 0});
  };
  const Expr least = bound(ScalarOp::min);
  const Expr span = bound(ScalarOp::max) - least;
  const Expr scale = select(equal(span, 0), 1, span / 255);
  const Expr zero_point = saturate(round(-least / scale), DType::u8);
  const Tensor y =
      b.map(x.shape(), [&](const Index& i) { return quantize(widen(x(i)) / scale, zero_point); });
  return Tensors{y, filled(b, {}, scale), filled(b, {}, zero_point)};
}

/// A parameter of a product's operand, shaped to broadcast: a vector gets `trailing` axes of 1.
Tensor aligned(Builder& b, const Tensor& values, int trailing) {
  if (is_single(values)) return reshape(b, values, {});
  return values.rank() > 1 ? values
                           : reshape(b, values, concatenated(values.shape(), Syms(trailing, 1)));
}

/// An operand less its zero point, as `dtype`.
Tensor centred(Builder& b, const Call& call, size_t input, size_t zero_point, int trailing,
               DType dtype) {
  require_quantized(call, input, zero_point);
  const Tensor& x = call.input(input);
  require(size_of(x.dtype()) == 1, "input {} must hold 8-bit integers, not {}", input, x.dtype());
  if (!call.has_input(zero_point)) return cast(b, x, dtype);
  const Tensor zero = aligned(b, call.input(zero_point), trailing);
  require_broadcasts_to(b, zero, x.shape());
  return elementwise(b, {x, zero}, [&](const Exprs& e) {
    return (e[0].cast(widened(dtype)) - e[1].cast(widened(dtype))).cast(dtype);
  });
}

/// The inputs that hold the operands of a product and their zero points, and the type that they
/// are multiplied in. fp16 holds each of them exactly, and runs on matrix hardware; its sums are
/// exact up to 2^24, and beyond that are rounded as the float that they become would be.
struct Operands {
  size_t x;
  size_t x_zero_point;
  size_t w;
  size_t w_zero_point;
  DType dtype;
};

Operands of_integer_form(const Call& call) {
  return {0, 2, 1, 3, call.flag("becomes_float") ? DType::f16 : DType::i32};
}

constexpr Operands of_qlinear_form{0, 2, 3, 5, DType::f16};

Tensor integer_product(Builder& b, const Call& call, const Operands& at) {
  const Tensor x = centred(b, call, at.x, at.x_zero_point, 1, at.dtype);
  const Tensor w = centred(b, call, at.w, at.w_zero_point, 0, at.dtype);
  b.keep_fp32();  // The sums are far beyond fp16.
  return cast(b, matrix_product(b, x, w), DType::i32);
}

Tensor integer_convolution(Builder& b, const Call& call, const Operands& at) {
  require(!call.has_input(at.x_zero_point) || is_single(call.input(at.x_zero_point)),
          "the input must have one zero point");
  const int filter_axes = static_cast<int>(kernel_of(call, call.input(at.w)).size()) + 1;
  const Tensor x = centred(b, call, at.x, at.x_zero_point, 0, at.dtype);
  const Tensor w = centred(b, call, at.w, at.w_zero_point, filter_axes, at.dtype);
  b.keep_fp32();
  return cast(b, convolve(b, call, x, w), DType::i32);
}

/// From the sums of a QLinear operator to its output's scale and zero point.
Tensor requantize(Builder& b, const Call& call, const Tensor& sums, int x_trailing,
                  int w_trailing) {
  const Tensors all = {sums, aligned(b, float_input(call, 1), x_trailing),
                       aligned(b, float_input(call, 4), w_trailing),
                       aligned(b, float_input(call, 6), x_trailing),
                       aligned(b, call.input(7), x_trailing)};
  for (const Tensor& each : all) require_broadcasts_to(b, each, sums.shape());
  return elementwise(b, all, [](const Exprs& e) {
    return quantize(to_real(e[0]) * (widen(e[1]) * widen(e[2]) / widen(e[3])), e[4]);
  });
}

Results lower_qlinear_conv(Builder& b, const Call& call) {
  Tensor sums = integer_convolution(b, call, of_qlinear_form);
  if (call.has_input(8)) sums = add_bias(b, sums, call.input(8));
  return requantize(b, call, sums, sums.rank() - 2, sums.rank() - 2);
}

}  // namespace

void add_quantization(Registry& operators) {
  operators["ConvInteger"] = [](Builder& b, const Call& call) {
    return integer_convolution(b, call, of_integer_form(call));
  };
  operators["DequantizeLinear"] = lower_dequantize;
  operators["DynamicQuantizeLinear"] = lower_dynamic_quantize;
  operators["MatMulInteger"] = [](Builder& b, const Call& call) {
    return integer_product(b, call, of_integer_form(call));
  };
  operators["QLinearConv"] = lower_qlinear_conv;
  operators["QLinearMatMul"] = [](Builder& b, const Call& call) {
    return requantize(b, call, integer_product(b, call, of_qlinear_form), 1, 0);
  };
  operators["QuantizeLinear"] = lower_quantize;
  operators["com.microsoft::DequantizeLinear"] = lower_dequantize;
  operators["com.microsoft::QuantizeLinear"] = lower_quantize;
}

}  // namespace pumice::ops
