#include "base/lists.h"
#include "kernels/contraction.h"
#include "kernels/generate.h"
#include "kernels/lanes.h"
#include "passes/codes.h"
#include "passes/passes.h"
#include "passes/patterns.h"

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

}  // namespace

void prepack_weights(ir::Graph& graph, const Target& target) {
  const std::vector<bool> is_fixed = graph.fixed_values();
  std::vector<ir::Node> packings;
  CodePacker codes(graph);
  for (ir::Node& node : graph.nodes) {
    if (node.kind != ir::Node::Kind::contract || is_fixed[node.stores[0].value]) continue;
    if (!is_weight(node.rhs(), is_fixed)) {
      if (!is_weight(node.lhs(), is_fixed)) continue;
      node.reductions[0] = ir::sum_of_products(node.rhs(), node.lhs());
    }
    const kernels::Contraction contraction(node);
    if (contraction.depth.is_dynamic()) continue;
    const ir::Layout layout = weight_layout(node, contraction, target);
    for (int product = 0; product < node.products; ++product) {
      const Expr& weights = node.rhs(product);
      const DType stored = node.half_operands ? DType::f16 : weights.dtype();
      std::optional<Expr> packed = codes.pack_operand(node, weights, layout);
      if (!packed) packed = reorder_weights(graph, node, weights, stored, layout, packings);
      node.reductions[product] = ir::sum_of_products(node.lhs(), *packed);
    }
  }
  packings = concatenated(std::move(packings), std::move(codes).finish());
  graph.nodes = concatenated(std::move(graph.nodes), packings);
  graph.prune_and_sort();
}

}  // namespace pumice::passes
