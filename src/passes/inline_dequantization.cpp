#include <map>

#include "ir/walk.h"
#include "passes/codes.h"
#include "passes/passes.h"

namespace pumice::passes {

using ir::Expr;

void inline_dequantization(ir::Graph& graph) {
  const std::vector<bool> is_fixed = graph.fixed_values();
  std::map<ir::ValueId, ir::Store> definitions;
  const ir::Rewriter expand([&](const Expr& expr) {
    const auto found =
        expr.kind() == Expr::Kind::load ? definitions.find(expr.value()) : definitions.end();
    if (found == definitions.end()) return expr;
    return ir::substitute(found->second.element, found->second.index, expr.args());
  });
  for (ir::Node& node : graph.nodes) {
    if (!definitions.empty()) node.rewrite(std::cref(expand));
    const ir::Store& store = node.stores[0];
    const ir::Type& type = graph.values[store.value].type;
    if (node.kind == ir::Node::Kind::map && is_fixed[store.value] && is_float(type.dtype) &&
        store.index == indices_of(node.axes) &&
        loads_codes(graph, store.element, product(type.shape).range().hi)) {
      definitions.emplace(store.value, store);
    }
  }
  if (!definitions.empty()) graph.prune_and_sort();
}

}  // namespace pumice::passes
