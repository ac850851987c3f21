// Sorting and prefix sums.
#include "ops/compose.h"
#include "ops/families.h"
#include "ops/numbers.h"
#include "ops/sorting.h"
#include "ops/steps.h"

namespace pumice::ops {
namespace {

template <ScalarOp op>
Results lower_cumulative(Builder& b, const Call& call) {
  const Tensor& x = call.input(0);
  const int axis = x.axis(b.fix(one_integer(b, call.input(1), "the axis")));
  const auto oriented = [&](const Index& i) {
    return call.flag("reverse") ? with(i, axis, x.dim(axis) - 1 - i[axis]) : i;
  };
  const Tensor terms = b.map(x.shape(), [&](const Index& i) {
    if (!call.flag("exclusive")) return widen(x(oriented(i)));
    const Expr previous = widen(x(oriented(with(i, axis, max(i[axis] - 1, 0)))));
    return select(Expr::nonnegative(i[axis] - 1), previous, op == ScalarOp::mul ? 1 : 0);
  });
  const Tensor totals = prefix_scan(b, op, terms, axis);
  return b.map(x.shape(), [&](const Index& i) { return totals(oriented(i)).cast(x.dtype()); });
}

Expr log_add_exp(const Expr& a, const Expr& b) {
  // Equal infinities have no difference.
  return max(a, b) + log(1 + exp(-select(equal(a, b), 0, abs(a - b))));
}

/// Each step doubles the number of elements that a result covers.
Results lower_log_cum_sum_exp(Builder& b, const Call& call) {
  const Tensor& x = call.input(0);
  const int axis = x.axis(call.integer("axis", 0));
  Tensor totals = cast(b, x, widened(x.dtype()));
  for (int64_t covered = 1; covered < x.dim(axis).range().hi; covered *= 2) {
    totals = stored(b, x.shape(), [&](const Index& i) {
      const Sym earlier = i[axis] - covered;
      return select(Expr::nonnegative(earlier),
                    log_add_exp(totals(with(i, axis, earlier)), totals(i)), totals(i));
    });
  }
  return cast(b, totals, x.dtype());
}

/// The results are always sorted, which `sorted=0` allows.
Results lower_top_k(Builder& b, const Call& call) {
  const Tensor& x = call.input(0);
  const int axis = x.axis(call.integer("axis", -1));
  const Sym k = one_integer(b, call.input(1), "k");
  if (!b.at_least(k, 0) || !b.at_least(x.dim(axis), k)) {
    fail<ModelError>("k is {}, but the axis has {} elements", b.fix(k), b.fix(x.dim(axis)));
  }
  const Tensor order = argsort(b, x, axis, {.descending = call.flag("largest", true), .count = k});
  return Tensors{take_along(b, x, order, axis), cast(b, order, DType::i64)};
}

}  // namespace

void add_ordering(Registry& operators) {
  operators["CumProd"] = lower_cumulative<ScalarOp::mul>;
  operators["CumSum"] = lower_cumulative<ScalarOp::add>;
  operators["LogCumSumExp"] = lower_log_cum_sum_exp;
  operators["TopK"] = lower_top_k;
}

}  // namespace pumice::ops
