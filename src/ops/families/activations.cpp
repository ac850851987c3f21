// Activation functions. Each stays finite wherever its true value is.
#include <numbers>

#include "ops/compose.h"
#include "ops/families.h"

namespace pumice::ops {
namespace {

Expr sigmoid(const Expr& x) { return 1 / (1 + exp(-x)); }

Expr hard_sigmoid(const Expr& x, double alpha, double beta) {
  return min(max(x * alpha + beta, 0), 1);
}

Expr gelu(const Expr& x, const Call& call) {
  using std::numbers::inv_sqrtpi, std::numbers::sqrt2;
  const bool is_exact = call.choice("approximate", {"none", "tanh"}) == "none";
  const Expr curve =
      is_exact ? erf(x * (1 / sqrt2)) : tanh(sqrt2 * inv_sqrtpi * (x + 0.044715 * x * x * x));
  return 0.5 * x * (1 + curve);
}

Results lower_relu(Builder& b, const Call& call) {
  return elementwise(b, {call.input(0)}, [](const Exprs& x) { return max(x[0], 0); });
}

}  // namespace

void add_activations(Registry& operators) {
  operators["Gelu"] = float_function(gelu);
  operators["HardSigmoid"] = float_function([](const Expr& x, const Call& call) {
    return hard_sigmoid(x, call.real("alpha", 0.2), call.real("beta", 0.5));
  });
  operators["HardSwish"] =
      float_function([](const Expr& x) { return x * hard_sigmoid(x, 1.0 / 6, 0.5); });
  operators["LeakyRelu"] = float_function([](const Expr& x, const Call& call) {
    return select(x < 0, x * call.real("alpha", 0.01), x);
  });
  operators["Relu"] = lower_relu;
  operators["Sigmoid"] = float_function(sigmoid);
  operators["Tanh"] = float_function(ir::tanh);
}

}  // namespace pumice::ops
