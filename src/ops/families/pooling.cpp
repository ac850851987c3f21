// Pooling over windows and over whole images.
#include "base/lists.h"
#include "ops/compose.h"
#include "ops/families.h"
#include "ops/window.h"

namespace pumice::ops {
namespace {

Window pooling_window(Builder& b, const Call& call) {
  return {b, call, call.input(0), ir::to_syms(call.attribute<Ints>("kernel_shape"))};
}

/// Combines `element(pixel)` over each window, with `outside` wherever that leaves the input.
Tensor pool(Builder& b, ScalarOp op, const Tensor& x, const Window& window, const Expr& outside) {
  const Syms shape = concatenated({x.dim(0), x.dim(1)}, window.output);
  return b.reduce(op, shape, window.kernel, [&](const Index& i, const Index& tap) {
    const Index source = window.source(sublist(i, 2, i.size()), tap);
    const Expr pixel = x(concatenated({i[0], i[1]}, source)).cast(outside.dtype());
    return select(window.in_input(source), pixel, outside);
  });
}

Results lower_max_pool(Builder& b, const Call& call) {
  const Tensor& x = call.input(0);
  const Expr least = Expr::literal(lowest(x.dtype()), x.dtype());
  return pool(b, ScalarOp::max, x, pooling_window(b, call), least);
}

Results lower_average_pool(Builder& b, const Call& call) {
  const Tensor& x = call.input(0);
  const Window window = pooling_window(b, call);
  const Tensor sum = pool(b, ScalarOp::add, x, window, Expr::number(0, widened(x.dtype())));
  const Tensor count =
      b.reduce(ScalarOp::add, window.output, window.kernel, [&](const Index& i, const Index& tap) {
        const Index source = window.source(i, tap);
        const bool counts_pads = call.flag("count_include_pad");
        return (counts_pads ? window.in_padded_input(source) : window.in_input(source))
            .cast(sum.dtype());
      });
  return elementwise(b, {sum, count},
                     [&](const Exprs& e) { return (e[0] / e[1]).cast(x.dtype()); });
}

std::vector<int> spatial_axes(const Tensor& x) { return sequence(x.axis(1) + 1, x.rank()); }

}  // namespace

void add_pooling(Registry& operators) {
  operators["AveragePool"] = lower_average_pool;
  operators["GlobalAveragePool"] = [](Builder& b, const Call& call) {
    const Tensor& x = call.input(0);
    return cast(b, mean_over_axes(b, x.shape(), spatial_axes(x), x), x.dtype());
  };
  operators["GlobalMaxPool"] = [](Builder& b, const Call& call) {
    const Tensor& x = call.input(0);
    return reduce_axes(b, ScalarOp::max, x.shape(), spatial_axes(x), x);
  };
  operators["MaxPool"] = lower_max_pool;
}

}  // namespace pumice::ops
