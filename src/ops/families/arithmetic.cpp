// Element-wise arithmetic, comparison and logic.
#include "ops/compose.h"
#include "ops/elementary.h"
#include "ops/elementwise.h"
#include "ops/families.h"
#include "ops/narrowing.h"

namespace pumice::ops {
namespace {

Operator unary(ScalarOp op, std::string_view input = "X") {
  const auto lower = [op](Builder& b, const Call& call) {
    return elementwise(b, {call.input(0)}, [op](const Exprs& x) { return Expr::apply(op, x); });
  };
  return elementwise_operator(lower, input);
}

/// Before opset 7, an attribute may say where the second operand's axes start.
Tensors operands(Builder& b, const Call& call) {
  const Tensor& x = call.input(0);
  if (!call.flag("broadcast") || !call.has("axis")) return {x, call.input(1)};
  return {x, aligned_at(b, call.input(1), x.axis(call.integer("axis", 0)), x.rank())};
}

Operator binary(ScalarOp op, std::string_view inputs = "A:T B:T") {
  const auto lower = [op](Builder& b, const Call& call) {
    return elementwise(b, operands(b, call), [op](const Exprs& x) { return Expr::apply(op, x); });
  };
  return elementwise_operator(lower, inputs);
}

/// A slope is level at the origin: see onnx/idioms.cpp.
Operator division() {
  const auto lower = [](Builder& b, const Call& call) {
    return elementwise(b, operands(b, call), [&](const Exprs& x) {
      const Expr quotient = Expr::apply(ScalarOp::div, x);
      return call.flag("is_slope") ? select(equal(x[0], 0) & equal(x[1], 0), 0, quotient)
                                   : quotient;
    });
  };
  return elementwise_operator(lower, "A:T B:T");
}

/// The second input `op` the first.
Operator swapped(ScalarOp op) {
  const auto lower = [op](Builder& b, const Call& call) {
    return elementwise(b, operands(b, call), [op](const Exprs& x) {
      return Expr::apply(op, Exprs{x[1], x[0]});
    });
  };
  return elementwise_operator(lower, "A:T B:T");
}

/// By squaring. Only 0, 1 and -1 have a power beyond the 63rd, or a negative one, that is whole and
/// fits, and for them the exponent's parity decides.
Expr integer_power(const Expr& base, const Expr& exponent) {
  const Expr steps = select((exponent < 0) | (exponent > 63), 64 + (exponent & 1), exponent);
  Expr power = 1;
  Expr square = base;
  for (int bit = 1; bit <= 64; bit *= 2) {
    power = power * select((steps & bit) > 0, square, 1);
    square = square * square;
  }
  return select((exponent < 0) & !equal(abs(base), 1), 0, power);
}

Expr power(const Expr& base, const Expr& exponent) {
  const DType dtype = base.dtype();
  if (!is_float(dtype) && !is_float(exponent.dtype())) return integer_power(base, exponent);
  Expr real = from_real(pow(to_real(base), exponent.cast(to_real(base).dtype())), dtype);
  if (is_float(dtype)) return real;
  const Expr is_whole = equal(floor(exponent), exponent) & (abs(exponent) < 64);
  return select(is_whole, integer_power(base, exponent.cast(DType::i32)), real);
}

Results lower_pow(Builder& b, const Call& call) {
  return elementwise(b, operands(b, call), [](const Exprs& x) { return power(x[0], x[1]); });
}

Results lower_mod(Builder& b, const Call& call) {
  return elementwise(b, {call.input(0), call.input(1)}, [&](const Exprs& x) {
    Expr rest = x[0] % x[1];
    if (call.flag("fmod")) return rest;
    // The result takes the divisor's sign.
    const Expr signed_rest = select(x[1] < 0, -abs(rest), abs(rest));
    return select(((rest < 0) & (x[1] > 0)) | ((rest > 0) & (x[1] < 0)), rest + x[1], signed_rest);
  });
}

Results lower_clip(Builder& b, const Call& call) {
  const Tensor& x = call.input(0);
  return b.map(x.shape(), [&](const Index& i) {
    Expr y = x(i);
    if (call.has_input(1)) y = max(y, scalar_of(call.input(1)).cast(x.dtype()));
    if (call.has_input(2)) y = min(y, scalar_of(call.input(2)).cast(x.dtype()));
    return y;
  });
}

Results lower_where(Builder& b, const Call& call) {
  return elementwise(b, {call.input(0), call.input(1), call.input(2)},
                     [](const Exprs& x) { return select(x[0], x[1], x[2]); });
}

Tensor cast_as_asked(Builder& b, const Call& call, DType dtype) {
  const Tensor& x = call.input(0);
  if (!is_narrow(dtype) || x.dtype() == dtype) return cast(b, x, dtype);
  return b.map(x.shape(), [&](const Index& i) { return to_narrow(x(i), dtype, call); });
}

Results lower_sign(Builder& b, const Call& call) {
  return elementwise(b, {call.input(0)}, [](const Exprs& x) {
    return select(x[0] > 0, 1, select(x[0] < 0, -1, x[0]));
  });
}

/// The input of IsInf or IsNaN, which take the 8-bit floats too.
Tensor tested_input(Builder& b, const Call& call) {
  return is_narrow(call.input(0).dtype()) ? cast(b, call.input(0), DType::f32)
                                          : float_input(call, 0);
}

Results lower_is_nan(Builder& b, const Call& call) {
  return elementwise(b, {tested_input(b, call)}, [](const Exprs& x) { return is_nan(x[0]); });
}

Results lower_is_inf(Builder& b, const Call& call) {
  return elementwise(b, {tested_input(b, call)}, [&](const Exprs& x) {
    const auto is = [&](Scalar limit, std::string_view wanted) {
      return equal(x[0], Expr::literal(limit, x[0].dtype())) & ir::boolean(call.flag(wanted, true));
    };
    return is(highest(x[0].dtype()), "detect_positive") |
           is(lowest(x[0].dtype()), "detect_negative");
  });
}

Results lower_mean(Builder& b, const Call& call) {
  const DType dtype = float_input(call, 0).dtype();
  Tensor sum = filled(b, {}, Expr::number(0, widened(dtype)));
  for (const Tensor& x : call.inputs()) {
    sum = elementwise(b, {sum, x}, [](const Exprs& e) { return e[0] + widen(e[1]); });
  }
  const auto count = static_cast<double>(call.inputs().size());
  return elementwise(b, {sum}, [&](const Exprs& e) { return (e[0] / count).cast(dtype); });
}

}  // namespace

void add_arithmetic(Registry& operators) {
  using enum ScalarOp;
  operators["Abs"] = unary(abs);
  operators["Acos"] = float_function(ops::acos);
  operators["Acosh"] = float_function(ops::acosh);
  operators["Add"] = binary(add);
  operators["And"] = binary(bit_and, "A:b B:b");
  operators["Asin"] = float_function(ops::asin);
  operators["Asinh"] = float_function(ops::asinh);
  operators["Atan"] = float_function(ops::atan);
  operators["Atanh"] = float_function(ops::atanh);
  operators["BitwiseAnd"] = binary(bit_and);
  operators["BitwiseNot"] = unary(bit_not);
  operators["BitwiseOr"] = binary(bit_or);
  operators["BitwiseXor"] = binary(bit_xor);
  operators["Cast"] = [](Builder& b, const Call& call) {
    return cast_as_asked(b, call, dtype_from_onnx(call.attribute<int64_t>("to")));
  };
  operators["CastLike"] = [](Builder& b, const Call& call) {
    return cast_as_asked(b, call, call.input(1).dtype());
  };
  operators["Ceil"] = float_function([](const Expr& x) { return -ir::floor(-x); });
  operators["Clip"] = lower_clip;
  operators["Cos"] = float_function(ir::cos);
  operators["Cosh"] = float_function(ops::cosh);
  operators["Div"] = division();
  operators["Equal"] = binary(equal);
  operators["Erf"] = float_function(ir::erf);
  operators["Exp"] = float_function(ir::exp);
  operators["Expm1"] = float_function(ops::expm1);
  operators["Floor"] = float_function(ir::floor);
  operators["Greater"] = swapped(less);
  operators["GreaterOrEqual"] = swapped(less_equal);
  operators["IsInf"] =
      elementwise_operator(lower_is_inf, "X", "detect_negative:i detect_positive:i");
  operators["IsNaN"] = elementwise_operator(lower_is_nan, "X");
  operators["Less"] = binary(less);
  operators["LessOrEqual"] = binary(less_equal);
  operators["Log"] = float_function(ir::log);
  operators["Log1p"] = float_function(ops::log1p);
  operators["Max"] = variadic_function(ir::max);
  operators["Mean"] = elementwise_operator(lower_mean, "X:T ...");
  operators["Min"] = variadic_function(ir::min);
  operators["Mod"] = elementwise_operator(lower_mod, "A:T B:T", "fmod:i");
  operators["Mul"] = binary(mul);
  operators["Neg"] = unary(neg);
  operators["Not"] = unary(bit_not, "X:b");
  operators["Or"] = binary(bit_or, "A:b B:b");
  operators["Pow"] = elementwise_operator(lower_pow, "X Y");
  operators["Reciprocal"] = float_function([](const Expr& x) { return 1 / x; });
  operators["Round"] = float_function(ir::round);
  operators["Sign"] = elementwise_operator(lower_sign, "X");
  operators["Sin"] = float_function(ir::sin);
  operators["Sinh"] = float_function(ops::sinh);
  operators["Sqrt"] = float_function(ir::sqrt);
  operators["Sub"] = binary(sub);
  operators["Sum"] = variadic_function([](const Expr& x, const Expr& y) { return x + y; });
  operators["Tan"] = float_function([](const Expr& x) { return ir::sin(x) / ir::cos(x); });
  operators["Where"] = elementwise_operator(lower_where, "condition:b X:T Y:T");
  operators["Xor"] = binary(bit_xor, "A:b B:b");
}

}  // namespace pumice::ops
