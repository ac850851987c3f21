// Operators that move elements to places known from shapes alone.
#include <algorithm>

#include "base/lists.h"
#include "ops/compose.h"
#include "ops/families.h"
#include "ops/limits.h"

namespace pumice::ops {
namespace {

Results lower_reshape(Builder& b, const Call& call) {
  const Tensor& x = call.input(0);
  Syms shape = b.integers(call.input(1));
  require_rank(shape.size());
  int inferred = -1;
  for (int axis = 0; axis < std::ssize(shape); ++axis) {
    if (b.equal(shape[axis], 0) && !call.flag("allowzero")) {
      shape[axis] = x.dim(axis);
    } else if (!b.at_least(shape[axis], 0)) {
      require(inferred < 0 && b.equal(shape[axis], -1), "{} is not a valid shape", shape);
      inferred = axis;
    }
  }
  if (inferred >= 0) {
    const Sym others = product(with(shape, inferred, 1));
    require(b.at_least(others, 1), "cannot infer the -1 in {}", shape);
    shape[inferred] = product(x.shape()) / others;
  }
  return reshape(b, x, shape);
}

Results lower_flatten(Builder& b, const Call& call) {
  const Tensor& x = call.input(0);
  const int64_t axis = call.integer("axis", 1);
  const size_t cut = axis == x.rank() ? x.rank() : x.axis(axis);
  const std::span<const Sym> shape = x.shape();
  return reshape(b, x, {product(shape.first(cut)), product(shape.subspan(cut))});
}

Results lower_squeeze(Builder& b, const Call& call) {
  const Tensor& x = call.input(0);
  std::vector<int> axes = sequence(0, x.rank());
  std::erase_if(axes, [&](int axis) { return call.has_input(1) || !b.equal(x.dim(axis), 1); });
  if (call.has_input(1)) axes = axes_from(b, call.input(1), x.rank());
  for (const int axis : axes) {
    require(b.equal(x.dim(axis), 1), "cannot squeeze axis {} of the shape {}", axis, x.shape());
  }
  return drop_axes(b, x, axes);
}

Results lower_unsqueeze(Builder& b, const Call& call) {
  const Tensor& x = call.input(0);
  const int added = static_cast<int>(b.integers(call.input(1)).size());
  require_rank(x.rank() + added);
  std::vector<int> axes = axes_from(b, call.input(1), x.rank() + added);
  std::ranges::sort(axes);
  Syms shape = x.shape();
  for (const int axis : axes) shape.insert(shape.begin() + axis, 1);
  return reshape(b, x, shape);
}

Results lower_transpose(Builder& b, const Call& call) {
  const Tensor& x = call.input(0);
  std::vector<int> order = sequence(0, x.rank());
  std::ranges::reverse(order);
  if (call.has("perm")) order = map_each(call.ints("perm"), [&](int64_t a) { return x.axis(a); });
  return transpose(b, x, order);
}

Results lower_expand(Builder& b, const Call& call) {
  const Tensor& x = call.input(0);
  const Syms shape = broadcast_shapes(b, x.shape(), b.integers(call.input(1)));
  if (shape == x.shape()) return x;
  return b.map(shape, [&](const Index& i) { return x.broadcast(i); });
}

Results lower_concat(Builder& b, const Call& call) {
  return concat(b, call.inputs(), call.input(0).axis(call.attribute<int64_t>("axis")));
}

/// A slice's start or end: counted from the end if negative, then held within `lo` and `hi`.
Sym clamp_bound(Builder& b, Sym bound, const Sym& extent, const Sym& lo, const Sym& hi) {
  if (!b.at_least(bound, 0)) bound = bound + extent;
  if (!b.at_least(hi, bound)) return hi;
  return b.at_least(bound, lo) ? bound : lo;
}

Results lower_slice(Builder& b, const Call& call) {
  const Tensor& x = call.input(0);
  const Syms starts = b.integers(call.input(1));
  const Syms ends = b.integers(call.input(2));
  const std::vector<int> axes = call.has_input(3) ? axes_from(b, call.input(3), x.rank())
                                                  : sequence(0, static_cast<int>(starts.size()));
  const Ints steps = call.has_input(4) ? fixed_integers(b, call.input(4)) : Ints(axes.size(), 1);
  require(starts.size() == axes.size() && ends.size() == axes.size() && steps.size() == axes.size(),
          "starts, ends, axes and steps differ in length");

  Syms shape = x.shape();
  Syms first(x.rank());
  Ints stride(x.rank(), 1);
  for (size_t k = 0; k < axes.size(); ++k) {
    const Sym& extent = x.dim(axes[k]);
    const int64_t step = std::clamp(steps[k], -max_elements, max_elements);
    require(step != 0, "a step is zero");
    if (extent == 0) continue;
    const Sym last = step > 0 ? extent : extent - 1;
    const Sym start = clamp_bound(b, starts[k], extent, 0, last);
    const Sym end = clamp_bound(b, ends[k], extent, step > 0 ? 0 : -1, last);
    const Sym span = step > 0 ? end - start : start - end;
    shape[axes[k]] = b.at_least(span, 1) ? (span + (std::abs(step) - 1)) / std::abs(step) : 0;
    first[axes[k]] = start;
    stride[axes[k]] = step;
  }
  return b.map(shape, [&](Index i) {
    for (size_t axis = 0; axis < i.size(); ++axis) i[axis] = first[axis] + i[axis] * stride[axis];
    return x(i);
  });
}

Results lower_split(Builder& b, const Call& call) {
  const Tensor& x = call.input(0);
  const int axis = x.axis(call.integer("axis", 0));
  const auto count = static_cast<int64_t>(call.output_count());
  require(call.integer("num_outputs", count) == count, "num_outputs is {}, but it has {} outputs",
          call.integer("num_outputs", count), count);
  Syms lengths(count, (x.dim(axis) + (count - 1)) / count);
  lengths.back() = x.dim(axis) - lengths.back() * (count - 1);
  if (call.has_input(1)) lengths = b.integers(call.input(1));

  Tensors parts;
  Sym start = 0;
  for (const Sym& length : lengths) {
    parts.push_back(b.map(with(x.shape(), axis, length),
                          [&](const Index& i) { return x(with(i, axis, i[axis] + start)); }));
    start = start + length;
  }
  require(std::ssize(parts) == count && b.equal(start, x.dim(axis)),
          "cannot split an axis of {} into {} parts of {}", x.dim(axis), count, lengths);
  return parts;
}

}  // namespace

void add_views(Registry& operators) {
  operators["Concat"] = lower_concat;
  operators["Expand"] = lower_expand;
  operators["Flatten"] = lower_flatten;
  operators["Identity"] = [](Builder&, const Call& call) { return call.input(0); };
  operators["Reshape"] = lower_reshape;
  operators["Slice"] = lower_slice;
  operators["Split"] = lower_split;
  operators["Squeeze"] = lower_squeeze;
  operators["Transpose"] = lower_transpose;
  operators["Unsqueeze"] = lower_unsqueeze;
}

}  // namespace pumice::ops
