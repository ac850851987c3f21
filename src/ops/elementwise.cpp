#include "ops/elementwise.h"

#include "ops/compose.h"

namespace pumice::ops {
namespace {

Lowering on_floats(std::function<Expr(const Expr&, const Call&)> function) {
  return [function = std::move(function)](Builder& b, const Call& call) {
    const Tensor& x = float_input(call, 0);
    return b.map(x.shape(),
                 [&](const Index& i) { return function(widen(x(i)), call).cast(x.dtype()); });
  };
}

}  // namespace

Operator elementwise_operator(Lowering lowering, std::string_view inputs,
                              std::string_view attributes) {
  Operator entry = std::move(lowering);
  entry.elementwise = Operator::Parameters{inputs, attributes};
  return entry;
}

Operator float_function(Expr (*function)(const Expr&)) {
  return elementwise_operator(
      on_floats([function](const Expr& x, const Call&) { return function(x); }), "X");
}

Operator float_function(Expr (*function)(const Expr&, const Call&), std::string_view attributes) {
  return elementwise_operator(on_floats(function), "X", attributes);
}

Operator variadic_function(Expr (*function)(const Expr&, const Expr&)) {
  const auto fold = [function](Builder& b, const Call& call) {
    Tensor result = call.input(0);
    for (size_t i = 1, count = call.inputs().size(); i < count; ++i) {
      result = elementwise(b, {result, call.input(i)},
                           [&](const Exprs& x) { return function(x[0], x[1]); });
    }
    return result;
  };
  return elementwise_operator(fold, "X:T ...");
}

}  // namespace pumice::ops
