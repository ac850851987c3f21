#include "ops/reducers.h"

#include "ops/compose.h"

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

Tensor softmax(Builder& b, const Tensor& x, const std::vector<int>& axes, bool logarithmic) {
  const Tensor top =
      reduce_axes(b, ScalarOp::max, x.shape(), axes, [&](const Index& i) { return widen(x(i)); });
  const auto shifted = [&](const Index& i) { return widen(x(i)) - top.broadcast(i); };
  const Tensor sum = reduce_axes(b, ScalarOp::add, x.shape(), axes,
                                 [&](const Index& i) { return exp(shifted(i)); });
  return b.map(x.shape(), [&](const Index& i) {
    const Expr total = sum.broadcast(i);
    return logarithmic ? shifted(i) - log(total) : exp(shifted(i)) * (1 / total);
  });
}

}  // namespace pumice::ops
