#include <algorithm>

#include "base/lists.h"
#include "ir/walk.h"
#include "kernels/contraction.h"
#include "kernels/generate.h"
#include "kernels/lanes.h"
#include "passes/located.h"
#include "passes/passes.h"

namespace pumice::passes {
namespace {

using ir::Expr;

ir::Layout weight_layout(const ir::Node& node, const kernels::Contraction& contraction,
                         const Target& target) {
  if (kernels::family_of(node, target) == kernels::Family::fragment) {
    return kernels::Lanes(target.matrix.value()).weight_layout();
  }
  // With no columns, as in a depthwise convolution, neighbouring threads take neighbouring batches.
  if (contraction.columns.size() == 1 && contraction.batch.size() > 1)
    return ir::Layout::with_innermost(3, 0);
  return ir::Layout::row_major(3).packed(2, 8);
}

/// Returns the node that packs a right operand of `node`, which then reads its result.
ir::Node split_off_packing(ir::Graph& graph, ir::Node& node, int product, const Target& target) {
  const kernels::Contraction contraction(node);
  const std::array parts = {&contraction.batch, &contraction.columns, &contraction.depth};
  const Syms shape =
      map_each(parts, [](const kernels::Traversal* part) { return Sym(part->size()); });
  ir::Node packing = {.axes = ir::make_axes("i", shape), .sources = node.sources};

  Syms variables;
  Syms values;
  Expr exists = ir::boolean(true);
  for (size_t i = 0; i < parts.size(); ++i) {
    const kernels::Point point = parts[i]->at(packing.axes[i].index);
    for (const auto& [variable, value] : point.coordinates) {
      variables.push_back(variable);
      values.push_back(value);
    }
    for (const Sym& condition : point.conditions) exists = exists & Expr::nonnegative(condition);
  }
  const Expr element =
      select(exists, ir::substitute(node.rhs(product), variables, ir::index_exprs(values)), 0);

  const DType stored = node.half_operands ? DType::f16 : element.dtype();
  const ir::ValueId packed = graph.add(
      {.type = {stored, shape, weight_layout(node, contraction, target), Storage::buffer, "GOI"},
       .is_prepacked = true});
  packing.stores = {{packed, indices_of(packing.axes), element}};
  const Syms position =
      map_each(parts, [](const kernels::Traversal* part) { return part->position(); });
  node.reductions[product] = ir::sum_of_products(
      node.lhs(), Expr::load(packed, element.dtype(), ir::index_exprs(position)));
  return packing;
}

}  // namespace

void prepack_weights(ir::Graph& graph, const Target& target) {
  const std::vector<bool> is_fixed = graph.fixed_values();
  std::vector<ir::Node> packings;
  for (ir::Node& node : graph.nodes) {
    if (node.kind != ir::Node::Kind::contract || is_fixed[node.stores[0].value]) continue;
    if (!is_weight(node.rhs(), is_fixed)) {
      if (!is_weight(node.lhs(), is_fixed)) continue;
      node.reductions[0] = ir::sum_of_products(node.rhs(), node.lhs());
    }
    if (kernels::Contraction(node).depth.is_dynamic()) continue;
    for (int product = 0; product < node.products; ++product)
      packings.push_back(split_off_packing(graph, node, product, target));
  }
  graph.nodes = concatenated(std::move(graph.nodes), packings);
  graph.prune_and_sort();
}

}  // namespace pumice::passes
