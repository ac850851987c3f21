#include "passes/fusion/alignment.h"

#include <algorithm>

#include "base/lists.h"
#include "ir/walk.h"
#include "passes/long_rows.h"

namespace pumice::passes {
namespace {

using Coordinates = std::vector<std::optional<Sym>>;

Syms index_of(const MemberLoad& load) {
  return sublist(load.source->coordinates, 0, load.shape.size());
}

bool is_reshape(const ir::Node& node, const MemberLoad& load) {
  const Syms shape = extents_of(node.axes);
  return node.kind == ir::Node::Kind::map && product(shape) == product(load.shape) &&
         ir::index_syms(load.load.args()) ==
             ir::reshape_index(indices_of(node.axes), shape, load.shape);
}

/// An axis that indexes a whole axis of a member is wherever that member is.
Coordinates follow_loads(const ir::Axes& axes, std::span<const MemberLoad> loads) {
  Coordinates found(axes.size());
  for (size_t i = 0; i < axes.size(); ++i) {
    if (axes[i].extent == 1) found[i] = 0;
    for (const MemberLoad& load : loads) {
      for (size_t k = 0; k < load.shape.size() && !found[i]; ++k) {
        if (load.load.args()[k].sym() == axes[i].index && load.shape[k] == axes[i].extent) {
          found[i] = load.source->coordinates[k];
        }
      }
    }
  }
  return found;
}

/// Gives the axes that are left, along which the node repeats a row's result, to the inner axes.
bool spread_over_row(const ir::Axes& axes, ir::Axes inner, Coordinates& coordinates) {
  std::erase_if(inner, [](const ir::Axis& axis) { return axis.extent == 1; });
  size_t next = 0;
  for (size_t i = 0; i < axes.size(); ++i) {
    if (coordinates[i]) continue;
    if (next == inner.size() || inner[next].extent != axes[i].extent) return false;
    coordinates[i] = inner[next++].index;
  }
  return next == inner.size();
}

bool loads_agree(const ir::Axes& axes, const Syms& coordinates, std::span<const MemberLoad> loads) {
  Substitution at;
  for (size_t i = 0; i < axes.size(); ++i) at.bind(axes[i].index, coordinates[i]);
  return std::ranges::all_of(loads, [&](const MemberLoad& load) {
    return map_each(load.load.args(), [&](const ir::Expr& e) { return at(e.sym()); }) ==
           index_of(load);
  });
}

}  // namespace

std::optional<Placement> align(const ir::Node& node, const ir::Node& anchor,
                               std::span<const MemberLoad> loads, Fusion fusion) {
  using enum ir::Node::Kind;
  const auto is_symbolic = [](const MemberLoad& load) {
    return ir::index_syms(load.load.args()).has_value();
  };
  if (node.kind == contract || (node.kind == reduce && anchor.kind != reduce) ||
      !std::ranges::all_of(loads, is_symbolic)) {
    return std::nullopt;
  }
  Placement placement = {Placement::Kind::member};
  placement.is_inner =
      std::ranges::any_of(loads, [](const MemberLoad& l) { return l.source->is_inner; });
  if (loads.size() == 1 && is_reshape(node, loads[0])) {
    placement.coordinates =
        ir::reshape_index(index_of(loads[0]), loads[0].shape, extents_of(node.axes));
    return placement;
  }

  const ir::Axes axes = concatenated(node.axes, node.inner);
  const Sym rows = product(extents_of(anchor.axes));
  const Sym length = product(extents_of(anchor.inner));
  Coordinates coordinates = follow_loads(axes, loads);
  if (contains(coordinates, std::nullopt)) {
    // A team of threads that has reduced a long row should not also walk it alone.
    const bool is_worth_it = fusion == Fusion::at_any_cost || !has_long_rows(anchor);
    if (anchor.kind != reduce || placement.is_inner || !is_worth_it ||
        !spread_over_row(axes, anchor.inner, coordinates)) {
      return std::nullopt;
    }
    placement.is_inner = true;
  }
  placement.coordinates =
      map_each(coordinates, [](const std::optional<Sym>& c) { return c.value(); });
  if (product(extents_of(axes)) != (placement.is_inner ? rows * length : rows) ||
      !loads_agree(axes, placement.coordinates, loads)) {
    return std::nullopt;
  }
  if (node.kind == map) return placement;

  // Another reduction must be over the very same rows.
  const Syms outer = sublist(placement.coordinates, 0, node.axes.size());
  const Syms inner = sublist(placement.coordinates, node.axes.size(), axes.size());
  if (!placement.is_inner || uses_any(ir::index_exprs(outer), anchor.inner) ||
      uses_any(ir::index_exprs(inner), anchor.axes)) {
    return std::nullopt;
  }
  placement.is_inner = false;
  return placement;
}

}  // namespace pumice::passes
