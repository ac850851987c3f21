// Element-wise arithmetic, comparison and logic.
#include "ops/compose.h"
#include "ops/families.h"

namespace pumice::ops {
namespace {

template <ScalarOp op>
Results lower_unary(Builder& b, const Call& call) {
  return elementwise(b, {call.input(0)}, [](const Exprs& x) { return Expr::apply(op, x); });
}

template <ScalarOp op, bool swapped = false>
Results lower_binary(Builder& b, const Call& call) {
  return elementwise(b, {call.input(swapped ? 1 : 0), call.input(swapped ? 0 : 1)},
                     [](const Exprs& x) { return Expr::apply(op, x); });
}

Results lower_pow(Builder& b, const Call& call) {
  return elementwise(b, {call.input(0), call.input(1)}, [](const Exprs& x) {
    require<UnsupportedError>(is_float(x[0].dtype()), "a base of {} is not supported",
                              x[0].dtype());
    const Expr base = widen(x[0]);
    return pow(base, x[1].cast(base.dtype())).cast(x[0].dtype());
  });
}

Results lower_mod(Builder& b, const Call& call) {
  return elementwise(b, {call.input(0), call.input(1)}, [&](const Exprs& x) {
    const Expr rest = x[0] % x[1];
    if (call.flag("fmod")) return rest;
    // The result takes the divisor's sign.
    return select(((rest < 0) & (x[1] > 0)) | ((rest > 0) & (x[1] < 0)), rest + x[1], rest);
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

Results lower_cast(Builder& b, const Call& call) {
  return cast(b, call.input(0), dtype_from_onnx(call.attribute<int64_t>("to")));
}

}  // namespace

void add_arithmetic(Registry& operators) {
  using enum ScalarOp;
  operators["Abs"] = lower_unary<abs>;
  operators["Add"] = lower_binary<add>;
  operators["And"] = lower_binary<bit_and>;
  operators["Cast"] = lower_cast;
  operators["CastLike"] = [](Builder& b, const Call& call) {
    return cast(b, call.input(0), call.input(1).dtype());
  };
  operators["Ceil"] = float_function([](const Expr& x) { return -ir::floor(-x); });
  operators["Clip"] = lower_clip;
  operators["Cos"] = float_function(ir::cos);
  operators["Div"] = lower_binary<div>;
  operators["Equal"] = lower_binary<equal>;
  operators["Erf"] = float_function(ir::erf);
  operators["Exp"] = float_function(ir::exp);
  operators["Floor"] = float_function(ir::floor);
  operators["Greater"] = lower_binary<less, true>;
  operators["GreaterOrEqual"] = lower_binary<less_equal, true>;
  operators["IsNaN"] = lower_unary<is_nan>;
  operators["Less"] = lower_binary<less>;
  operators["LessOrEqual"] = lower_binary<less_equal>;
  operators["Log"] = float_function(ir::log);
  operators["Max"] = binary_function(ir::max);
  operators["Min"] = binary_function(ir::min);
  operators["Mod"] = lower_mod;
  operators["Mul"] = lower_binary<mul>;
  operators["Neg"] = lower_unary<neg>;
  operators["Not"] = lower_unary<bit_not>;
  operators["Or"] = lower_binary<bit_or>;
  operators["Pow"] = lower_pow;
  operators["Reciprocal"] = float_function([](const Expr& x) { return 1 / x; });
  operators["Round"] = float_function(ir::round);
  operators["Sin"] = float_function(ir::sin);
  operators["Sqrt"] = float_function(ir::sqrt);
  operators["Sub"] = lower_binary<sub>;
  operators["Sum"] = binary_function([](const Expr& x, const Expr& y) { return x + y; });
  operators["Where"] = lower_where;
  operators["Xor"] = lower_binary<bit_xor>;
}

}  // namespace pumice::ops
