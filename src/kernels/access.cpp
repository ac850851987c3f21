#include "kernels/access.h"

#include <algorithm>

#include "base/lists.h"
#include "ir/walk.h"

namespace pumice::kernels {
namespace {

bool follows(const Sym& coordinate, const Sym& variable) {
  if (variable.is_constant() || !depends_on(coordinate, variable)) return false;
  if (coordinate == variable) return true;
  const auto at = [&](int64_t value) {
    Substitution origin;
    for (const Sym& other : variables_of(coordinate)) {
      if (other.has_index()) origin.bind(other, other == variable ? value : 0);
    }
    return origin(coordinate);
  };
  return at(1) - at(0) == 1;
}

}  // namespace

int axis_following(std::span<const Sym> index, const Sym& variable) {
  const auto found =
      std::ranges::find_if(index, [&](const Sym& c) { return follows(c, variable); });
  return found == index.end() ? -1 : static_cast<int>(found - index.begin());
}

std::optional<Run> contiguous_run(const ir::Graph& graph, const ir::Exprs& exprs,
                                  const ir::Axes& axes) {
  std::optional<Run> best;
  // Weights come last, since a layout that suits the activations lasts; then the longest axis,
  // which prefers an image's width to a window's.
  std::tuple<bool, int64_t, int64_t> best_rank;
  for (const ir::Expr& load : ir::loads_in(exprs)) {
    const ir::Value& value = graph.values[load.value()];
    const ir::Layout& layout = value.type.layout;
    const int innermost = layout.innermost_axis(value.type.shape);
    if (innermost < 0 || load.args()[innermost].kind() != ir::Expr::Kind::index) continue;
    // A table's rows count as activations: they outweigh the indices that choose them.
    const bool is_weight = (value.role == ir::Value::Role::constant || value.is_prepacked) &&
                           ir::index_syms(load.args());
    for (const ir::Axis& axis : axes) {
      const std::tuple rank(!is_weight, product(value.type.shape).range().hi,
                            axis.extent.range().hi);
      if ((best && rank <= best_rank) || !follows(load.args()[innermost].sym(), axis.index))
        continue;
      best = {axis.index, std::max<int64_t>(layout.digits().back().count, 1)};
      best_rank = rank;
    }
  }
  return best;
}

ir::Layout layout_along(int rank, int axis, int64_t pack) {
  if (pack == 1) return ir::Layout::with_innermost(rank, axis);
  std::vector<int> order = sequence(0, rank);
  std::stable_partition(order.begin(), order.end(), [&](int other) { return other == axis; });
  return ir::Layout::ordered(order).packed(axis, pack);
}

}  // namespace pumice::kernels
