#include "ops/gates.h"

#include <algorithm>
#include <cctype>

namespace pumice::ops {
namespace {

/// A list of numbers that the functions use up in turn.
class Parameters {
 public:
  Parameters(const Call& call, std::string_view attribute) {
    if (call.has(attribute)) values_ = call.attribute<std::vector<double>>(attribute);
  }
  double next(double fallback) { return used_ < values_.size() ? values_[used_++] : fallback; }

 private:
  std::vector<double> values_;
  size_t used_ = 0;
};

Gate gate_named(const std::string& given, Parameters& alphas, Parameters& betas) {
  std::string name = given;
  for (char& c : name) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  if (name == "sigmoid") return [](const Expr& x) { return 1 / (1 + exp(-x)); };
  if (name == "tanh") return ir::tanh;
  if (name == "relu") return [](const Expr& x) { return max(x, 0); };
  if (name == "softsign") return [](const Expr& x) { return x / (1 + abs(x)); };
  if (name == "softplus") return [](const Expr& x) { return max(x, 0) + log(1 + exp(-abs(x))); };
  if (name == "leakyrelu") {
    return [a = alphas.next(0.01)](const Expr& x) { return select(x < 0, x * a, x); };
  }
  if (name == "thresholdedrelu") {
    return [a = alphas.next(1)](const Expr& x) { return select(x >= a, x, 0); };
  }
  if (name == "elu") {
    return [a = alphas.next(1)](const Expr& x) { return select(x < 0, (exp(x) - 1) * a, x); };
  }
  if (name == "affine") {
    return [a = alphas.next(1), b = betas.next(0)](const Expr& x) { return x * a + b; };
  }
  if (name == "scaledtanh") {
    return [a = alphas.next(1), b = betas.next(1)](const Expr& x) { return tanh(x * b) * a; };
  }
  require(name == "hardsigmoid", "'{}' is not an activation of recurrent layers", given);
  return [a = alphas.next(0.2), b = betas.next(0.5)](const Expr& x) {
    return min(max(x * a + b, 0), 1);
  };
}

}  // namespace

std::vector<std::vector<Gate>> gate_functions(const Call& call,
                                              const std::vector<std::string>& defaults,
                                              size_t directions) {
  using Names = std::vector<std::string>;
  const size_t count = defaults.size() * directions;
  const Names& names = call.has("activations") ? call.attribute<Names>("activations") : defaults;
  // RNN's default has two names, even for one direction.
  require(!call.has("activations") || names.size() == count || (count == 1 && names.size() == 2),
          "expected {} activations, but there are {}", count, names.size());
  Parameters alphas(call, "activation_alpha");
  Parameters betas(call, "activation_beta");
  std::vector<std::vector<Gate>> gates(directions);
  for (size_t i = 0; i < count; ++i) {
    gates[i / defaults.size()].push_back(gate_named(names[i % names.size()], alphas, betas));
  }
  return gates;
}

}  // namespace pumice::ops
