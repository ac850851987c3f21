// Pooling over windows and over whole images.
#include "base/lists.h"
#include "ops/compose.h"
#include "ops/elementary.h"
#include "ops/families.h"
#include "ops/reducers.h"
#include "ops/window.h"

namespace pumice::ops {
namespace {

Window pooling_window(Builder& b, const Call& call) {
  return {b, call, call.input(0), ir::to_syms(call.attribute<Ints>("kernel_shape"))};
}

/// Combines the pixels of each window, with `outside` wherever that leaves the input.
Tensor pool(Builder& b, ScalarOp op, const Tensor& x, const Window& window, const Expr& outside) {
  const Syms shape = concatenated({x.dim(0), x.dim(1)}, window.output);
  return b.reduce(op, shape, window.kernel, [&](const Index& i, const Index& tap) {
    const Index source = window.source(sublist(i, 2, i.size()), tap);
    const Expr pixel = x(concatenated({i[0], i[1]}, source)).cast(outside.dtype());
    return select(window.in_input(source), pixel, outside);
  });
}

/// The column-major position of the element whose row-major one is `position`.
Expr column_major(Expr position, const Syms& shape) {
  Expr result = 0;
  for (size_t axis = shape.size(); axis-- > 0;) {
    const Expr extent = Expr::index(shape[axis]);
    result = result * extent + position % extent;
    position = position / extent;
  }
  return result;
}

/// Where in all of `x` the first element of each window lies that is its maximum `top`.
Tensor positions_of_maxima(Builder& b, const Call& call, const Window& window, const Tensor& top) {
  const Tensor& x = call.input(0);
  const Expr last = Expr::index(product(window.input) - 1);
  const Tensor first =
      b.reduce(ScalarOp::min, top.shape(), window.kernel, [&](const Index& i, const Index& tap) {
        const Index source = window.source(sublist(i, 2, i.size()), tap);
        const Expr is_top = attains(x(concatenated({i[0], i[1]}, source)), top(i));
        return select(window.in_input(source),
                      select(is_top, Expr::index(flatten(source, window.input)), last), last);
      });
  return b.map(top.shape(), [&](const Index& i) {
    const Expr place = call.flag("storage_order") ? column_major(first(i), window.input) : first(i);
    return (Expr::index((i[0] * x.dim(1) + i[1]) * product(window.input)) + place).cast(DType::i64);
  });
}

Results lower_max_pool(Builder& b, const Call& call) {
  const Tensor& x = call.input(0);
  const Window window = pooling_window(b, call);
  const Tensor top = pool(b, ScalarOp::max, x, window, Expr::literal(lowest(x.dtype()), x.dtype()));
  if (!call.wants_output(1)) return top;
  return Tensors{top, positions_of_maxima(b, call, window, top)};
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

template <bool is_global>
Results lower_lp_pool(Builder& b, const Call& call) {
  const Tensor& x = float_input(call, 0);
  const int64_t p = call.integer("p", 2);
  require(p > 0, "p is {}, but must be positive", p);
  const Tensor powers =
      b.map(x.shape(), [&](const Index& i) { return magnitude_power(widen(x(i)), p); });
  const Tensor sum = is_global ? reduce_axes(b, ScalarOp::add, x.shape(), spatial_axes(x), powers)
                               : pool(b, ScalarOp::add, powers, pooling_window(b, call),
                                      Expr::number(0, powers.dtype()));
  return b.map(sum.shape(), [&](const Index& i) { return root(sum(i), p).cast(x.dtype()); });
}

}  // namespace

void add_pooling(Registry& operators) {
  operators["AveragePool"] = lower_average_pool;
  operators["GlobalAveragePool"] = [](Builder& b, const Call& call) {
    const Tensor& x = call.input(0);
    return cast(b, mean_over_axes(b, x.shape(), spatial_axes(x), x), x.dtype());
  };
  operators["GlobalLpPool"] = lower_lp_pool<true>;
  operators["GlobalMaxPool"] = [](Builder& b, const Call& call) {
    const Tensor& x = call.input(0);
    return reduce_axes(b, ScalarOp::max, x.shape(), spatial_axes(x), x);
  };
  operators["LpPool"] = lower_lp_pool<false>;
  operators["MaxPool"] = lower_max_pool;
}

}  // namespace pumice::ops
