// The Reduce operators, ArgMax and ArgMin.
#include "base/lists.h"
#include "ops/compose.h"
#include "ops/elementary.h"
#include "ops/families.h"
#include "ops/reducers.h"

namespace pumice::ops {
namespace {

using Axes = std::vector<int>;
/// Reduces `x` over `axes`, keeping them.
using Reducer = std::function<Tensor(Builder&, const Tensor& x, const Axes& axes)>;
using Function = Expr (*)(const Expr&);

Expr unchanged(const Expr& x) { return x; }
Expr square(const Expr& x) { return x * x; }

/// `after` of the combination by `op` of `before` of each element.
Reducer combination(ScalarOp op, Function before = unchanged, Function after = unchanged) {
  return [=](Builder& b, const Tensor& x, const Axes& axes) {
    const bool is_exact = op == ScalarOp::min || op == ScalarOp::max;
    const DType own = x.dtype() == DType::boolean ? DType::u8 : x.dtype();
    const DType dtype = is_exact ? own : widened(own);
    Tensor total = reduce_axes(b, op, x.shape(), axes,
                               [&](const Index& i) { return before(x(i).cast(dtype)); });
    if (after == unchanged) return total;
    return b.map(total.shape(),
                 [&](const Index& i) { return from_real(after(to_real(total(i))), dtype); });
  };
}

Tensor mean(Builder& b, const Tensor& x, const Axes& axes) {
  return mean_over_axes(b, x.shape(), axes, x);
}

Tensor log_sum_exp(Builder& b, const Tensor& x, const Axes& axes) {
  const Tensor top =
      reduce_axes(b, ScalarOp::max, x.shape(), axes, [&](const Index& i) { return to_real(x(i)); });
  const auto shift = [&](const Index& i) {
    return select(is_finite(top.broadcast(i)), top.broadcast(i), 0);
  };
  const Tensor rest = log_of_sum_of_exp(b, x.shape(), axes,
                                        [&](const Index& i) { return to_real(x(i)) - shift(i); });
  return b.map(rest.shape(), [&](const Index& i) { return rest(i) + shift(i); });
}

Lowering reduction(Reducer reducer) {
  return [reducer = std::move(reducer)](Builder& b, const Call& call) {
    const Tensor& x = call.input(0);
    Axes axes = call.has_input(1) ? axes_from(b, call.input(1), x.rank()) : Axes();
    if (axes.empty() && !call.flag("noop_with_empty_axes")) axes = sequence(0, x.rank());
    const Tensor result = cast(b, reducer(b, x, axes), x.dtype());
    return call.flag("keepdims", true) ? result : drop_axes(b, result, axes);
  };
}

template <ScalarOp op>
Results lower_arg_extreme(Builder& b, const Call& call) {
  const Tensor& x = call.input(0);
  const int axis = x.axis(call.integer("axis", 0));
  const Tensor result =
      cast(b, position_of_extreme(b, op, x, axis, call.flag("select_last_index")), DType::i64);
  return call.flag("keepdims", true) ? result : drop_axes(b, result, {axis});
}

}  // namespace

void add_reductions(Registry& operators) {
  operators["ArgMax"] = lower_arg_extreme<ScalarOp::max>;
  operators["ArgMin"] = lower_arg_extreme<ScalarOp::min>;
  operators["ReduceL1"] = reduction(combination(ScalarOp::add, ir::abs));
  operators["ReduceL2"] = reduction(combination(ScalarOp::add, square, ir::sqrt));
  operators["ReduceLogSum"] = reduction(combination(ScalarOp::add, unchanged, ir::log));
  operators["ReduceLogSumExp"] = reduction(log_sum_exp);
  operators["ReduceMax"] = reduction(combination(ScalarOp::max));
  operators["ReduceMean"] = reduction(mean);
  operators["ReduceMin"] = reduction(combination(ScalarOp::min));
  operators["ReduceProd"] = reduction(combination(ScalarOp::mul));
  operators["ReduceSum"] = reduction(combination(ScalarOp::add));
  operators["ReduceSumSquare"] = reduction(combination(ScalarOp::add, square));
}

}  // namespace pumice::ops
