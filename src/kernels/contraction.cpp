#include "kernels/contraction.h"

#include <algorithm>

#include "base/integers.h"
#include "base/lists.h"
#include "ir/walk.h"
#include "kernels/access.h"

namespace pumice::kernels {
namespace {

Traversal outer_axes(const ir::Node& node, bool in_lhs, bool in_rhs) {
  const Syms left = ir::variables_in({&node.lhs(), 1});
  const Syms right = ir::variables_in({&node.rhs(), 1});
  ir::Axes axes = node.axes;
  std::erase_if(axes, [&](const ir::Axis& axis) {
    const bool is_right = contains(right, axis.index);
    const bool is_left = contains(left, axis.index) || !is_right;
    return axis.extent == 1 || is_left != in_lhs || is_right != in_rhs;
  });
  // A thread holds neighbouring columns. They should be channels, not a transposed convolution's
  // few phases.
  constexpr int64_t few = 16;
  const auto longest = std::ranges::max_element(
      axes, {}, [](const ir::Axis& axis) { return axis.extent.range().hi; });
  if (!in_lhs && !axes.empty() && axes.back().extent.range().hi <= few &&
      longest->extent.range().hi > axes.back().extent.range().hi)
    std::rotate(longest, longest + 1, axes.end());
  return Traversal(axes);
}

/// A window is visited for one pack of channels after another, so that its taps find each other's
/// loads in the cache. Otherwise the last inner axis is padded to whole vectors, so that none
/// straddles two taps of a window, unless it is so short that most of the work would be padding.
Traversal inner_axes(const ir::Node& node) {
  constexpr int64_t vector = 8;
  constexpr int64_t channel_pack = 32;
  ir::Axes axes = node.inner;
  std::erase_if(axes, [](const ir::Axis& axis) { return axis.extent == 1; });
  const int rank = static_cast<int>(axes.size());
  const int64_t last = axes.back().extent.range().hi;
  if (rank > 1 && axes.back().extent % channel_pack == 0 && axes.back().extent.is_constant())
    return {axes, layout_along(rank, rank - 1, channel_pack)};
  if (rank == 1 || last % vector == 0 || last < vector * 3 / 4) return Traversal(axes);
  return {axes, ir::Layout::row_major(rank).packed(rank - 1, vector)};
}

}  // namespace

Contraction::Contraction(const ir::Node& node)
    : batch(outer_axes(node, true, true)),
      rows(outer_axes(node, true, false)),
      columns(outer_axes(node, false, true)),
      depth(inner_axes(node)) {}

int64_t Contraction::tiles(int64_t height, int64_t width) const {
  return batch.size() * ceil_div(rows.size(), height) * ceil_div(columns.size(), width);
}

Syms digits_of(const Sym& number, const std::vector<int64_t>& sizes) {
  Syms digits = unflatten(number, Syms(sizes.rbegin(), sizes.rend()));
  std::ranges::reverse(digits);
  return digits;
}

TileAccess::TileAccess(Writer& k, const Task& task, const Contraction& contraction, int64_t height,
                       int64_t width)
    : k_(k), task_(task), contraction_(contraction) {
  // Neighbouring workgroups share the larger operand, so that it is read from memory once.
  const int64_t down = ceil_div(contraction.rows.size(), height);
  const int64_t across = ceil_div(contraction.columns.size(), width);
  const bool rows_first = contraction.rows.size() <= contraction.columns.size();
  const Syms tile = digits_of(k.group(), {rows_first ? down : across, rows_first ? across : down,
                                          contraction.batch.size()});
  batch_ = k.index(k.value(tile[2]), contraction.batch.size());
  first_row_ = k.index(k.value(tile[rows_first ? 0 : 1]), down) * height;
  first_column_ = k.index(k.value(tile[rows_first ? 1 : 0]), across) * width;
  k.exit_unless(k.all(contraction.batch.at(batch_).conditions) &
                k.all(contraction.rows.any_exists(first_row_, height)) &
                k.all(contraction.columns.any_exists(first_column_, width)));
}

Point TileAccess::batch() const { return {contraction_.batch.at(batch_).coordinates}; }

Point TileAccess::row(const Sym& row) const {
  return batch() + contraction_.rows.existing(first_row_ + row);
}

Point TileAccess::column(const Sym& column) const {
  return batch() + contraction_.columns.existing(first_column_ + column);
}

kir::Value TileAccess::lhs(const Sym& row, const Sym& depth) const {
  return k_.evaluate_or(task_.node.lhs(), this->row(row) + contraction_.depth.at(depth), {});
}

kir::Value TileAccess::rhs(const Sym& column, const Sym& depth, int product) const {
  const ir::Expr& operand = task_.node.rhs(product);
  if (operand.kind() != ir::Expr::Kind::load || !task_.graph.values[operand.value()].is_prepacked) {
    return k_.evaluate_or(operand, this->column(column) + contraction_.depth.at(depth), {});
  }
  // Prepacked weights are indexed by position, and their padding is there to be read.
  const ir::Type& type = task_.graph.values[operand.value()].type;
  const Syms padded = type.layout.padded(type.shape);
  const Syms index = {batch_, (first_column_ + column) % padded[1], depth};
  return k_.tensor(operand.value()).load(index, k_.less(depth, padded[2]));
}

Point TileAccess::at(const Sym& row, const Sym& column) const {
  return batch() + contraction_.rows.at(first_row_ + row) +
         contraction_.columns.at(first_column_ + column);
}

}  // namespace pumice::kernels
