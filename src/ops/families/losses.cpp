// Losses over class labels.
#include "base/lists.h"
#include "ops/compose.h"
#include "ops/families.h"
#include "ops/reducers.h"

namespace pumice::ops {
namespace {

/// The loss of input 1's labels under `log_probabilities`, which are at least fp32.
Tensor negative_log_likelihood(Builder& b, const Call& call, const Tensor& log_probabilities) {
  const Tensor& labels = call.input(1);
  const Sym& classes = log_probabilities.dim(1);
  Syms shape = log_probabilities.shape();
  shape.erase(shape.begin() + 1);
  require_shape(b, labels, shape, "the labels");
  if (call.has_input(2)) require_shape(b, call.input(2), {classes}, "the weights");

  const auto is_ignored = [&](const Index& i) {
    if (!call.has("ignore_index")) return ir::boolean(false);
    const int64_t wanted = call.integer("ignore_index", 0);
    const Expr ignored =
        Expr::literal(Scalar::from_integer(wanted), DType::i64).cast(labels.dtype());
    return equal(labels(i), ignored) & ir::boolean(ignored.scalar().integer() == wanted);
  };
  const auto label = [&](const Index& i) {
    return checked_nonnegative(select(is_ignored(i), 0, labels(i)), classes);
  };
  const auto weight = [&](const Index& i) {
    const Expr own = call.has_input(2) ? call.input(2).at({label(i)}) : 1;
    return select(is_ignored(i), 0, own.cast(log_probabilities.dtype()));
  };
  const auto loss = [&](const Index& i) {
    Exprs source = ir::index_exprs(i);
    source.insert(source.begin() + 1, label(i));
    return select(is_ignored(i), 0, -log_probabilities.at(source) * weight(i));
  };
  const auto total = [&](const Builder::Element& term) {
    return b.reduce(ScalarOp::add, {}, shape,
                    [&](const Index&, const Index& r) { return term(r); });
  };
  const std::string reduction = call.choice("reduction", {"mean", "sum", "none"});
  if (reduction == "none") return b.map(shape, loss);
  if (reduction == "sum") return total(loss);
  return elementwise(b, {total(loss), total(weight)}, [](const Exprs& e) { return e[0] / e[1]; });
}

Results lower_likelihood_loss(Builder& b, const Call& call) {
  const Tensor& x = float_input(call, 0);
  return cast(b, negative_log_likelihood(b, call, cast(b, x, widened(x.dtype()))), x.dtype());
}

Results lower_cross_entropy_loss(Builder& b, const Call& call) {
  const Tensor& x = float_input(call, 0);
  const Tensor log_probabilities = softmax(b, x, {x.axis(1)}, true);
  return Tensors{cast(b, negative_log_likelihood(b, call, log_probabilities), x.dtype()),
                 cast(b, log_probabilities, x.dtype())};
}

}  // namespace

void add_losses(Registry& operators) {
  operators["NegativeLogLikelihoodLoss"] = lower_likelihood_loss;
  operators["SoftmaxCrossEntropyLoss"] = lower_cross_entropy_loss;
}

}  // namespace pumice::ops
