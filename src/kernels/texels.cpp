#include "kernels/texels.h"

#include <algorithm>

#include "base/lists.h"
#include "ir/texture.h"
#include "kernels/access.h"
#include "kernels/attention.h"
#include "kernels/contraction.h"
#include "kernels/family.h"

namespace pumice::kernels {
namespace {

using ir::texel_lanes;

/// Whether a tiled kernel's threads each finish at least four consecutive columns.
bool holds_four_columns(Family family, const Target& target) {
  if (has_register_tiles(family) || family == Family::attention ||
      family == Family::plain_attention)
    return true;
  const MatrixUnit& unit = target.matrix.value();
  if (family == Family::staged)
    return unit.n % texel_lanes == 0 && unit.m * unit.n / target.subgroup_size % texel_lanes == 0;
  return std::ranges::count(unit.lanes.value().c.component_bits, false, &FragmentBit::is_row) >= 2;
}

/// The last axis, unless four aligned positions can straddle two runs of it.
Syms fastest_variable(const Traversal& traversal) {
  const ir::Axes& axes = traversal.axes();
  const bool is_aligned =
      axes.size() == 1 || (!axes.empty() && axes.back().extent.range().hi % texel_lanes == 0);
  return is_aligned ? Syms{axes.back().index} : Syms{};
}

/// Whether four aligned values of `variable` give four aligned values of `index[axis]`, and leave
/// the other coordinates alone.
bool moves_within_texel(const Syms& index, int axis, const Sym& variable) {
  // Far more than any extent: a kernel's last tile runs past the end.
  const Sym texel = Sym::index("texel", int64_t{1} << 28);
  const auto at = [&](int64_t lane) {
    Substitution substitution;
    substitution.bind(variable, texel * texel_lanes + lane);
    return map_each(index, std::cref(substitution));
  };
  Syms expected = at(0);
  if (expected[axis] % texel_lanes != 0) return false;
  for (int64_t lane = 1; lane < texel_lanes; ++lane) {
    expected[axis] = expected[axis] + 1;
    if (at(lane) != expected) return false;
  }
  return true;
}

}  // namespace

Syms texel_variables(const ir::Node& node, const Target& target) {
  const Family family = family_of(node, target);
  if (family == Family::map || family == Family::reduce) {
    Syms variables = indices_of(concatenated(node.axes, node.inner));
    std::erase_if(variables, [](const Sym& variable) { return variable.is_constant(); });
    return variables;
  }
  if (family == Family::depthwise) {
    const Traversal channels = Contraction(node).batch;
    return channels.size() % texel_lanes == 0 ? fastest_variable(channels) : Syms{};
  }
  if (!holds_four_columns(family, target)) return {};
  return fastest_variable(node.kind == ir::Node::Kind::attention ? Attention(node).mix.columns
                                                                 : Contraction(node).columns);
}

bool fills_texels(const ir::Node& node, const ir::Store& store, const Syms& shape,
                  const ir::Layout& layout, const Sym& variable) {
  if (store.is_block_sum) return false;
  if (ir::filled_lanes(layout, shape) == 1) return true;
  // A map with one result visits its points in the order of that, whatever it is.
  if (node.kind == ir::Node::Kind::map && node.stores.size() == 1) {
    return store.conditions.empty() && store.index == indices_of(node.axes) &&
           shape == extents_of(node.axes);
  }
  const int axis = ir::texel_axis(layout);
  if (axis < 0 || variable.is_constant()) return false;
  const auto varies = [&](const Sym& condition) { return depends_on(condition, variable); };
  if (std::ranges::any_of(store.conditions, varies)) return false;
  // Where the variable ends in the middle of a texel, the rest of that must be padding.
  const Sym& extent = variable.atom()->extent;
  const bool ends_well =
      extent % texel_lanes == 0 || (store.index[axis] == variable && shape[axis] == extent);
  return ends_well && moves_within_texel(store.index, axis, variable);
}

std::optional<Sym> texel_variable(const ir::Graph& graph, const ir::Node& node,
                                  const Target& target) {
  const auto serves_all = [&](const Sym& variable) {
    return std::ranges::all_of(node.stores, [&](const ir::Store& store) {
      const ir::Type& type = graph.values[store.value].type;
      return type.storage == Storage::buffer ||
             fills_texels(node, store, type.shape, type.layout, variable);
    });
  };
  if (serves_all(0)) return std::nullopt;
  const Syms variables = texel_variables(node, target);
  const auto found = std::ranges::find_if(variables, serves_all);
  return found == variables.end() ? std::nullopt : std::optional(*found);
}

Traversal in_texels(const ir::Axes& axes, const Sym& variable) {
  const auto order = ir::Layout::row_major(static_cast<int>(axes.size()));
  return {axes, order.packed(axis_following(indices_of(axes), variable), texel_lanes)};
}

}  // namespace pumice::kernels
