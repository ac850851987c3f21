#include "ops/reducers.h"

#include "ops/compose.h"
#include "ops/elementary.h"

namespace pumice::ops {

Expr attains(const Expr& x, const Expr& extreme) {
  return is_float(x.dtype()) ? equal(x, extreme) | is_nan(x) : equal(x, extreme);
}

Tensor position_of_extreme(Builder& b, ScalarOp op, const Tensor& x, int axis, bool takes_last) {
  const Tensor extreme = reduce_axes(b, op, x.shape(), {axis}, x);
  require(x.dim(axis) != 0 || extreme.is_empty(), "axis {} is empty", axis);
  const Expr worst = Expr::index(takes_last ? 0 : x.dim(axis) - 1);
  return reduce_axes(
      b, takes_last ? ScalarOp::max : ScalarOp::min, x.shape(), {axis}, [&](const Index& i) {
        return select(attains(x(i), extreme.broadcast(i)), Expr::index(i[axis]), worst);
      });
}

Tensor log_of_sum_of_exp(Builder& b, const Syms& shape, const std::vector<int>& axes,
                         const Builder::Element& shifted) {
  const auto sum = [&](const Builder::Element& term) {
    return reduce_axes(b, ScalarOp::add, shape, axes, term);
  };
  // The maximum's 1 is kept apart, or it would round away the loss of a confident prediction.
  const Tensor ties =
      sum([&](const Index& i) { return equal(shifted(i), 0).cast(shifted(i).dtype()); });
  const Tensor rest =
      sum([&](const Index& i) { return select(equal(shifted(i), 0), 0, exp(shifted(i))); });
  return b.map(rest.shape(), [&](const Index& i) {
    return log1p(select(equal(ties(i), 1), rest(i), rest(i) + ties(i) - 1));
  });
}

Tensor softmax(Builder& b, const Tensor& x, const std::vector<int>& axes, bool logarithmic) {
  const Tensor top =
      reduce_axes(b, ScalarOp::max, x.shape(), axes, [&](const Index& i) { return widen(x(i)); });
  const auto shifted = [&](const Index& i) { return widen(x(i)) - top.broadcast(i); };
  if (logarithmic) {
    const Tensor normalizer = log_of_sum_of_exp(b, x.shape(), axes, shifted);
    return b.map(x.shape(), [&](const Index& i) { return shifted(i) - normalizer.broadcast(i); });
  }
  const Tensor total = reduce_axes(b, ScalarOp::add, x.shape(), axes,
                                   [&](const Index& i) { return exp(shifted(i)); });
  return b.map(x.shape(),
               [&](const Index& i) { return exp(shifted(i)) * (1 / total.broadcast(i)); });
}

}  // namespace pumice::ops
