#include "passes/weight_positions.h"

#include "base/lists.h"
#include "ir/walk.h"

namespace pumice::passes {

using ir::Expr;
using kernels::Traversal;

Syms WeightPositions::shape() const {
  return map_each(parts(), [](const Traversal* part) { return Sym(part->size()); });
}

Syms WeightPositions::own() const {
  return map_each(parts(), [](const Traversal* part) { return part->position(); });
}

Expr WeightPositions::at(const Expr& expr, const Syms& position) const {
  kernels::Point point;
  for (size_t i = 0; i < position.size(); ++i) point = point + parts()[i]->at(position[i]);
  Syms variables;
  ir::Exprs values;
  for (const auto& [variable, value] : point.coordinates) {
    variables.push_back(variable);
    values.push_back(Expr::index(value));
  }
  Expr exists = ir::boolean(true);
  for (const Sym& condition : point.conditions) exists = exists & Expr::nonnegative(condition);
  return select(exists, ir::substitute(expr, variables, values), 0);
}

Expr reorder_weights(ir::Graph& graph, const ir::Node& node, const Expr& weights, DType stored,
                     const ir::Layout& layout, std::vector<ir::Node>& packings) {
  const WeightPositions positions(node);
  const ir::ValueId packed = graph.add(
      {.type = {stored, positions.shape(), layout, Storage::buffer, "GOI"}, .is_prepacked = true});

  ir::Node packing = {.axes = ir::make_axes("i", positions.shape()), .sources = node.sources};
  const Syms index = indices_of(packing.axes);
  packing.stores = {{packed, index, positions.at(weights, index)}};
  packings.push_back(std::move(packing));
  return Expr::load(packed, weights.dtype(), ir::index_exprs(positions.own()));
}

}  // namespace pumice::passes
