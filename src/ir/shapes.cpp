#include "ir/shapes.h"

#include "base/lists.h"

namespace pumice::ir {

Syms reshape_index(std::span<const Sym> index, std::span<const Sym> from, std::span<const Sym> to) {
  // Cut both shapes wherever their leading products agree: most axes then need no arithmetic.
  Syms result;
  size_t begin = 0;
  for (size_t end = 1; end <= from.size(); ++end) {
    const std::span<const Sym> group = from.subspan(begin, end - begin);
    const std::span<const Sym> left = to.subspan(result.size());
    size_t count = end == from.size() ? left.size() : 0;
    while (count < left.size() && product(left.first(count)) != product(group)) ++count;
    if (count == left.size() && end < from.size()) continue;
    const Sym position = flatten(index.subspan(begin, group.size()), group);
    result = concatenated(std::move(result), unflatten(position, left.first(count)));
    begin = end;
  }
  result.resize(to.size());
  for (size_t axis = 0; axis < to.size(); ++axis) result[axis] = to[axis] == 1 ? 0 : result[axis];
  return result;
}

Shape capacity_of(std::span<const Sym> extents) {
  return map_each(extents, [](const Sym& extent) { return extent.range().hi; });
}

Shape evaluate_shape(std::span<const Sym> extents, const Sizes& sizes) {
  return map_each(extents, [&](const Sym& extent) { return evaluate(extent, sizes); });
}

Syms to_syms(std::span<const int64_t> shape) { return {shape.begin(), shape.end()}; }

}  // namespace pumice::ir
