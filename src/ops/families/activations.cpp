// Activation functions. Each stays finite wherever its true value is.
#include <cmath>
#include <numbers>

#include "ops/compose.h"
#include "ops/elementary.h"
#include "ops/elementwise.h"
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

Expr swish(const Expr& x, const Call& call) { return x * sigmoid(x * call.real("alpha", 1)); }

Expr softplus(const Expr& x) { return max(x, 0) + log1p(exp(-abs(x))); }

Expr elu(const Expr& x, double alpha) { return select(x < 0, expm1(x) * alpha, x); }

Expr celu(const Expr& x, const Call& call) {
  const double alpha = call.real("alpha", 1);
  require(alpha != 0, "alpha must not be zero");
  return select(x < 0, expm1(x * (1 / alpha)) * alpha, x);
}

Expr selu(const Expr& x, const Call& call) {
  return elu(x, call.real("alpha", 1.67326319217681884765625)) *
         call.real("gamma", 1.05070102214813232421875);
}

Expr leaky_relu(const Expr& x, const Call& call) {
  return select(x < 0, x * call.real("alpha", 0.01), x);
}

Expr thresholded_relu(const Expr& x, const Call& call) {
  return select(x > call.real("alpha", 1), x, 0);
}

Results lower_prelu(Builder& b, const Call& call) {
  const Tensor& x = call.input(0);
  const bool is_per_channel = call.flag("per_channel") && call.input(1).rank() < x.rank();
  const Tensor slope = is_per_channel ? aligned_at(b, call.input(1), 1, x.rank()) : call.input(1);
  require_broadcasts_to(b, slope, x.shape());
  return elementwise(b, {x, slope},
                     [](const Exprs& e) { return select(e[0] < 0, e[0] * e[1], e[0]); });
}

Results lower_shrink(Builder& b, const Call& call) {
  const double bias = call.real("bias", 0);
  const double threshold = call.real("lambd", 0.5);
  return elementwise(b, {call.input(0)}, [&](const Exprs& e) {
    const Expr x = to_real(e[0]);
    // A float would lose the last digits of a wide integer.
    const Expr exact = bias == std::floor(bias) ? widen(e[0]) : x;
    return select(x < -threshold, exact + bias, select(x > threshold, exact - bias, 0))
        .cast(e[0].dtype());
  });
}

/// The second input times `gate` of the first.
template <Expr (*gate)(const Expr&, const Call&)>
Results lower_gated(Builder& b, const Call& call) {
  const Tensor& x = float_input(call, 0);
  require_shape(b, call.input(1), x.shape(), "the second input");
  return b.map(x.shape(), [&](const Index& i) {
    return (gate(widen(x(i)), call) * widen(call.input(1)(i))).cast(x.dtype());
  });
}

}  // namespace

void add_activations(Registry& operators) {
  operators["Celu"] = float_function(celu, "alpha:f");
  operators["Elu"] = float_function(
      [](const Expr& x, const Call& call) { return elu(x, call.real("alpha", 1)); }, "alpha:f");
  operators["GeGLU"] = elementwise_operator(lower_gated<gelu>, "A:T B:T", "approximate:s");
  operators["Gelu"] = float_function(gelu, "approximate:s");
  operators["HardSigmoid"] = float_function(
      [](const Expr& x, const Call& call) {
        return hard_sigmoid(x, call.real("alpha", 0.2), call.real("beta", 0.5));
      },
      "alpha:f beta:f");
  operators["HardSwish"] =
      float_function([](const Expr& x) { return x * hard_sigmoid(x, 1.0 / 6, 0.5); });
  operators["LeakyRelu"] = float_function(leaky_relu, "alpha:f");
  operators["Mish"] = float_function([](const Expr& x) { return x * tanh(softplus(x)); });
  operators["PRelu"] = elementwise_operator(lower_prelu, "X:T slope:T");
  operators["Relu"] = elementwise_operator(lower_relu, "X");
  operators["Selu"] = float_function(selu, "alpha:f gamma:f");
  operators["Shrink"] = elementwise_operator(lower_shrink, "X", "bias:f lambd:f");
  operators["Sigmoid"] = float_function(sigmoid);
  operators["Softplus"] = float_function(softplus);
  operators["Softsign"] = float_function([](const Expr& x) { return x / (1 + abs(x)); });
  operators["SwiGLU"] = elementwise_operator(lower_gated<swish>, "A:T B:T", "alpha:f");
  operators["Swish"] = float_function(swish, "alpha:f");
  operators["Tanh"] = float_function(ir::tanh);
  operators["ThresholdedRelu"] = float_function(thresholded_relu, "alpha:f");
}

}  // namespace pumice::ops
