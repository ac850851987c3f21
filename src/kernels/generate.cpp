#include "kernels/generate.h"

#include <algorithm>

#include "base/error.h"
#include "base/integers.h"
#include "base/lists.h"
#include "ir/texture.h"
#include "ir/walk.h"
#include "kernels/attention.h"
#include "kernels/contraction.h"
#include "kernels/generators.h"
#include "kernels/texels.h"
#include "kernels/tile_size.h"
#include "kernels/tiling.h"

namespace pumice::kernels {
namespace {

/// Kernels count in int32, and go a little past the end to fill their last tile.
void require_indexable(const Task& task) {
  constexpr int64_t limit = INT32_MAX - (1 << 20);
  std::vector<Syms> shapes = {extents_of(task.node.axes), extents_of(task.node.inner)};
  for (const ir::ValueId id : concatenated(task.node.inputs(), task.node.outputs()))
    shapes.push_back(task.graph.values[id].type.shape);
  for (const Syms& shape : shapes) {
    require<UnsupportedError>(product(shape).range().hi <= limit,
                              "the shape {} is too large: the limit is {} elements",
                              ir::capacity_of(shape), limit);
  }
}

/// Equal for nodes that differ only in the ids of their values, which `numbered` lists in order.
Fingerprint node_key(const ir::Node& node, const std::vector<ir::ValueId>& numbered) {
  const auto number_of = [&](ir::ValueId id) {
    return static_cast<int>(std::ranges::find(numbered, id) - numbered.begin());
  };
  const ir::Rewriter renumber([&](const ir::Expr& expr) {
    if (expr.kind() != ir::Expr::Kind::load) return expr;
    return ir::Expr::load(number_of(expr.value()), expr.dtype(), expr.args());
  });
  Fingerprint key =
      Fingerprint::of(node.kind, node.half_operands, node.products, node.block.rows,
                      node.block.columns, extents_of(node.axes), extents_of(node.inner),
                      map_each(node.expressions(), std::cref(renumber)));
  for (const ir::Reduction& reduction : node.reductions) key.add(reduction.op);
  for (const ir::Store& store : node.stores)
    key.add(Fingerprint::of(number_of(store.value), store.index, store.conditions));
  for (const ir::Node& stage : node.stages) key.add(node_key(stage, numbered));
  return key;
}

}  // namespace

int64_t rows_for_block_sums(const ir::Node& node, int64_t period, const Target& target) {
  const Family family = family_of(node, target);
  if (family != Family::depthwise &&
      (family != Family::fragment || Contraction(node).batch.size() > 1)) {
    return 0;
  }
  // Whoever adds the sums up should be done in a few loads per thread.
  constexpr int64_t few_sums = 8192;
  const Contraction contraction(node);
  const int64_t sums_per_tile = std::ranges::count(node.stores, true, &ir::Store::is_block_sum) *
                                ceil_div(contraction.channels().size(), node.block.columns);
  // Storage is yet to be chosen, and a texel needs four channels in one thread.
  const int64_t least_channels =
      family == Family::depthwise ? power_of_two_dividing(contraction.batch.size(), ir::texel_lanes)
                                  : 1;
  int64_t tallest = 0;
  for (const Tile& tile : ranked_tiles(family, node, ideal_work(node), target)) {
    const int64_t rows = tile_size(family, node, tile, target).rows;
    if (period % rows != 0 || tile.units_n < least_channels) continue;
    if (target.is_software || ceil_div(contraction.rows.size(), rows) * sums_per_tile <=
                                  few_sums * (period > 0 ? contraction.rows.size() / period : 1))
      return rows;
    tallest = std::max(tallest, rows);
  }
  return tallest;
}

std::vector<Tile> candidate_tiles(const Task& task) {
  const Family family = family_of(task.node, task.target);
  if (family == Family::map || family == Family::reduce || family == Family::plain_attention)
    return {};
  if (family == Family::attention) return attention_tiles(Attention(task.node), task.target);
  std::vector<Tile> tiles = ranked_tiles(family, task.node, work_of(task), task.target);
  if (family == Family::depthwise && texel_variable(task.graph, task.node, task.target))
    std::erase_if(tiles, [](const Tile& tile) { return tile.units_n < ir::texel_lanes; });
  return tiles;
}

Generated generate(const Task& task, const std::optional<Tile>& tile) {
  require_indexable(task);
  const Family family = family_of(task.node, task.target);
  const auto chosen = [&] { return tile ? *tile : candidate_tiles(task).at(0); };
  const auto tiled = [&](const auto& generator) {
    const Tile own = chosen();
    return Generated{generator(task, Contraction(task.node), own), family,
                     describe(family, task.node, own, task.target)};
  };
  switch (family) {
    case Family::map: return generate_map(task);
    case Family::reduce: return generate_reduce(task);
    case Family::attention: return generate_flash_attention(task, chosen());
    case Family::plain_attention: return generate_plain_attention(task);
    case Family::fragment: return tiled(fragment_kernel);
    case Family::staged: return tiled(staged_kernel);
    case Family::depthwise: return tiled(depthwise_kernel);
    case Family::dot: return tiled(dot_kernel);
    case Family::fma: break;
  }
  return tiled(fma_kernel);
}

Fingerprint kernel_key(const ir::Graph& graph, const ir::Node& node) {
  std::vector<ir::ValueId> arguments = concatenated(node.inputs(), node.outputs());
  for (const ir::Node& stage : node.stages) arguments = concatenated(arguments, stage.outputs());
  Fingerprint key = node_key(node, arguments);
  for (const ir::ValueId id : arguments) {
    const ir::Value& value = graph.values[id];
    key.add(Fingerprint::of(value.type.dtype, value.type.layout, value.type.storage,
                            value.type.shape, value.stored_shape(), value.is_prepacked));
  }
  return key;
}

}  // namespace pumice::kernels
