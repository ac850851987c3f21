#include "ops/compose.h"

#include <algorithm>

#include "base/lists.h"

namespace pumice::ops {
namespace {

/// Longer concatenations are built as trees, to bound the tensors that one node reads.
constexpr size_t max_parts = 8;

bool equal_shapes(Builder& b, const Syms& x, const Syms& y) {
  return std::ranges::equal(x, y, [&](const Sym& p, const Sym& q) { return b.equal(p, q); });
}

/// The shape as the user knows it, for a message. Fixing sizes is harmless on the way to an error.
Shape actual(Builder& b, const Syms& shape) {
  return map_each(shape, [&](const Sym& extent) { return b.fix(extent); });
}

/// `element(k)` for the part k that `position` falls in, given where each part ends.
Expr choose_part(const Sym& position, const Syms& ends,
                 const std::function<Expr(size_t)>& element) {
  Expr chosen = element(ends.size() - 1);
  for (size_t k = ends.size() - 1; k-- > 0;) {
    chosen = select(Expr::nonnegative(ends[k] - 1 - position), element(k), chosen);
  }
  return chosen;
}

std::vector<int> normalize_axes(const Ints& given, int rank) {
  std::vector<int> axes;
  for (const int64_t axis : given) {
    require(!contains(axes, normalize_axis(axis, rank)), "axis {} is named twice", axis);
    axes.push_back(normalize_axis(axis, rank));
  }
  return axes;
}

}  // namespace

Syms broadcast_shapes(Builder& b, const Syms& x, const Syms& y) {
  Syms result = x.size() >= y.size() ? x : y;
  for (size_t back = 1; back <= std::min(x.size(), y.size()); ++back) {
    const Sym& p = x[x.size() - back];
    const Sym& q = y[y.size() - back];
    if (p != 1 && q != 1 && !b.equal(p, q)) {
      fail<ModelError>("the shapes {} and {} do not broadcast", actual(b, x), actual(b, y));
    }
    result[result.size() - back] = p == 1 || (q != 1 && q.is_constant()) ? q : p;
  }
  return result;
}

void require_broadcasts_to(Builder& b, const Tensor& tensor, const Syms& shape) {
  if (equal_shapes(b, broadcast_shapes(b, shape, tensor.shape()), shape)) return;
  fail<ModelError>("the shape {} does not broadcast to {}", actual(b, tensor.shape()),
                   actual(b, shape));
}

void require_shape(Builder& b, const Tensor& tensor, const Syms& shape, std::string_view what) {
  if (equal_shapes(b, tensor.shape(), shape)) return;
  fail<ModelError>("shape mismatch: {} is {}, but must be {}", what, actual(b, tensor.shape()),
                   actual(b, shape));
}

Tensor aligned_at(Builder& b, const Tensor& x, int axis, int rank) {
  if (product(x.shape()) == 1) return reshape(b, x, {});
  require(axis + x.rank() <= rank, "the shape {} does not fit rank {} from axis {} on", x.shape(),
          rank, axis);
  return reshape(b, x, concatenated(x.shape(), Syms(rank - axis - x.rank(), 1)));
}

Tensor elementwise(Builder& b, const Tensors& inputs,
                   const std::function<Expr(const Exprs&)>& function) {
  Syms shape;
  for (const Tensor& input : inputs) shape = broadcast_shapes(b, shape, input.shape());
  return b.map(shape, [&](const Index& i) {
    return function(map_each(inputs, [&](const Tensor& input) { return input.broadcast(i); }));
  });
}

Tensor cast(Builder& b, const Tensor& x, DType dtype) {
  if (x.dtype() == dtype) return x;
  return b.map(x.shape(), [&](const Index& i) { return x(i).cast(dtype); });
}

Tensor filled(Builder& b, const Syms& shape, const Expr& value) {
  return b.map(shape, [&](const Index&) { return value; });
}

const Tensor& float_input(const Call& call, size_t i) {
  const Tensor& x = call.input(i);
  require(is_float(x.dtype()), "input {} must hold floats, not {}", i, x.dtype());
  return x;
}

Tensor reshape(Builder& b, const Tensor& x, const Syms& shape) {
  if (shape == x.shape()) return x;
  if (!b.equal(product(shape), product(x.shape()))) {
    fail<ModelError>("cannot reshape {} to {}", actual(b, x.shape()), actual(b, shape));
  }
  return b.map(shape, [&](const Index& i) {
    return x(x.is_empty() ? Index(x.rank()) : ir::reshape_index(i, shape, x.shape()));
  });
}

Tensor transpose(Builder& b, const Tensor& x, const std::vector<int>& order) {
  require(std::ranges::is_permutation(order, sequence(0, x.rank())),
          "{} is not a permutation of {} axes", order, x.rank());
  return b.map(map_each(order, [&](int axis) { return x.dim(axis); }), [&](const Index& i) {
    Index source(i.size());
    for (size_t axis = 0; axis < i.size(); ++axis) source[order[axis]] = i[axis];
    return x(source);
  });
}

Tensor concat(Builder& b, const Tensors& parts, int axis) {
  Tensors present;
  for (const Tensor& part : parts) {
    require(part.dtype() == parts[0].dtype(), "type mismatch: {} and {}", parts[0].dtype(),
            part.dtype());
    require_shape(b, part, with(parts[0].shape(), axis, part.dim(axis)), "a part");
    if (part.dim(axis) != 0) present.push_back(part);
  }
  if (present.size() <= 1) return present.empty() ? parts[0] : present[0];
  if (present.size() > max_parts) {
    const size_t half = present.size() / 2;
    present = {concat(b, sublist(present, 0, half), axis),
               concat(b, sublist(present, half, present.size()), axis)};
  }
  Syms ends;
  for (const Tensor& part : present)
    ends.push_back((ends.empty() ? 0 : ends.back()) + part.dim(axis));
  return b.map(with(parts[0].shape(), axis, ends.back()), [&](const Index& i) {
    return choose_part(i[axis], ends, [&](size_t k) {
      const Sym& extent = present[k].dim(axis);
      return present[k](with(i, axis, extent == 1 ? 0 : i[axis] - (ends[k] - extent)));
    });
  });
}

Tensor from_integers(Builder& b, const Syms& elements) {
  if (std::ranges::all_of(elements, &Sym::is_constant)) {
    return b.constant(Array({std::ssize(elements)}, ir::capacity_of(elements)));
  }
  Syms ends(elements.size());
  std::iota(ends.begin(), ends.end(), int64_t{1});
  return b.map({ends.back()}, [&](const Index& i) {
    return choose_part(i[0], ends,
                       [&](size_t k) { return Expr::index(elements[k]).cast(DType::i64); });
  });
}

Tensor reduce_axes(Builder& b, ScalarOp op, const Syms& shape, const std::vector<int>& axes,
                   const Builder::Element& term) {
  std::vector<int> sorted = axes;
  std::ranges::sort(sorted);
  Syms kept = shape;
  for (const int axis : sorted) kept[axis] = 1;
  const Syms inner = map_each(sorted, [&](int axis) { return shape[axis]; });
  return b.reduce(op, kept, inner, [&](Index i, const Index& r) {
    for (size_t k = 0; k < sorted.size(); ++k) i[sorted[k]] = r[k];
    return term(i);
  });
}

Tensor mean_over_axes(Builder& b, const Syms& shape, const std::vector<int>& axes,
                      const Builder::Element& term) {
  const Tensor sum =
      reduce_axes(b, ScalarOp::add, shape, axes, [&](const Index& i) { return widen(term(i)); });
  const Sym count = product(map_each(axes, [&](int axis) { return shape[axis]; }));
  return b.map(sum.shape(),
               [&](const Index& i) { return sum(i) / Expr::index(count).cast(sum.dtype()); });
}

Tensor drop_axes(Builder& b, const Tensor& x, const std::vector<int>& axes) {
  Syms shape;
  for (int axis = 0; axis < x.rank(); ++axis) {
    if (!contains(axes, axis)) shape.push_back(x.dim(axis));
  }
  return reshape(b, x, shape);
}

Ints fixed_integers(Builder& b, const Tensor& tensor) { return actual(b, b.integers(tensor)); }

std::vector<int> axes_from(Builder& b, const Tensor& tensor, int rank) {
  return normalize_axes(fixed_integers(b, tensor), rank);
}

std::vector<int> axes_attribute(const Call& call, int rank) {
  return call.has("axes") ? normalize_axes(call.ints("axes"), rank) : sequence(0, rank);
}

Expr scalar_of(const Tensor& tensor) {
  require(product(tensor.shape()) == 1, "expected one element, but the shape is {}",
          tensor.shape());
  return tensor(Index(tensor.rank()));
}

Expr checked_nonnegative(const Expr& index, const Sym& extent) {
  const Expr beyond = Expr::index(extent).cast(index.dtype());
  return Expr::checked_index(select(index < 0, beyond, index), extent);
}

Expr saturate(const Expr& x, DType dtype) {
  const Expr least = Expr::literal(lowest(dtype), dtype);
  const Expr greatest = Expr::literal(highest(dtype), dtype);
  const Expr held = min(max(x, least.cast(x.dtype())), greatest.cast(x.dtype()));
  if (size_of(dtype) < size_of(x.dtype())) return held.cast(dtype);
  // As a float of its own width, the greatest integer rounds up, out of the type.
  return select(held < greatest.cast(x.dtype()), held.cast(dtype), greatest);
}

}  // namespace pumice::ops
