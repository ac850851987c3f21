#include "kernels/generate.h"

#include <algorithm>
#include <array>

#include "base/error.h"
#include "base/lists.h"
#include "ir/walk.h"
#include "kernels/attention.h"
#include "kernels/contraction.h"
#include "kernels/generators.h"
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

}  // namespace

std::string to_string(Family family) {
  static constexpr std::array names = {"map", "reduce", "coopmat", "coopmat", "fma", "coopmat"};
  return names.at(static_cast<size_t>(family));
}

Family family_of(const ir::Node& node, const Target& target) {
  if (node.kind == ir::Node::Kind::map) return Family::map;
  if (node.kind == ir::Node::Kind::attention) return Family::attention;
  if (node.kind == ir::Node::Kind::reduce || node.lhs().dtype() != DType::f32)
    return Family::reduce;
  const Contraction contraction(node);
  const int64_t rows = contraction.rows.size();
  const int64_t columns = contraction.columns.size();
  if (rows == 1 && columns == 1) return Family::reduce;
  const bool has_matrices = node.half_operands && target.matrix.has_value();
  // A single row wastes most of a fragment, but reading the weights takes longer than that. And
  // they keep one layout for every batch size.
  if (has_matrices && target.matrix->lanes && (columns > 1 || contraction.batch.size() == 1)) {
    return Family::fragment;
  }
  if (rows == 1 || columns == 1) return Family::reduce;
  return has_matrices ? Family::staged : Family::fma;
}

bool can_sum_rows(const ir::Node& node, const Target& target) {
  if (family_of(node, target) != Family::fragment) return false;
  const LaneLayouts& lanes = target.matrix.value().lanes.value();
  return lanes.a == lanes.c;
}

std::vector<Tile> candidate_tiles(const Task& task) {
  const Family family = family_of(task.node, task.target);
  if (family == Family::map || family == Family::reduce) return {};
  if (family == Family::attention) return attention_tiles(Attention(task.node), task.target);
  return ranked_tiles(family, task);
}

Generated generate(const Task& task, const std::optional<Tile>& tile) {
  require_indexable(task);
  const Family family = family_of(task.node, task.target);
  if (family == Family::map) return generate_map(task);
  if (family == Family::reduce) return generate_reduce(task);
  const Tile chosen = tile ? *tile : candidate_tiles(task).at(0);
  if (family == Family::attention) return generate_attention(task, chosen);
  const Contraction contraction(task.node);
  const auto generator = family == Family::fragment ? fragment_kernel
                         : family == Family::staged ? staged_kernel
                                                    : fma_kernel;
  return {generator(task, contraction, chosen), family,
          describe(family, contraction, chosen, task.target)};
}

Fingerprint kernel_key(const ir::Graph& graph, const ir::Node& node) {
  const std::vector<ir::ValueId> arguments = concatenated(node.inputs(), node.outputs());
  const ir::Rewriter renumber([&](const ir::Expr& expr) {
    if (expr.kind() != ir::Expr::Kind::load) return expr;
    const auto place = std::ranges::find(arguments, expr.value()) - arguments.begin();
    return ir::Expr::load(static_cast<int>(place), expr.dtype(), expr.args());
  });
  Fingerprint key =
      Fingerprint::of(node.kind, node.half_operands, extents_of(node.axes), extents_of(node.inner),
                      map_each(node.expressions(), std::cref(renumber)));
  for (const ir::Reduction& reduction : node.reductions) key.add(reduction.op);
  for (const ir::Store& store : node.stores) key.add(store.index);
  for (const ir::ValueId id : arguments) {
    const ir::Value& value = graph.values[id];
    key.add(Fingerprint::of(value.type.dtype, value.type.layout, value.type.storage,
                            value.type.shape, value.stored_shape(), value.is_prepacked));
  }
  return key;
}

}  // namespace pumice::kernels
