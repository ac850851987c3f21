// A stored map that does not depend on one of its axes, such as a mask that was expanded to every
// query, stores one slice of it.
#include <map>

#include "ir/walk.h"
#include "passes/passes.h"

namespace pumice::passes {

void drop_repeats(ir::Graph& graph) {
  std::map<ir::ValueId, std::vector<size_t>> dropped;
  const ir::Rewriter read_first_slice([&](const ir::Expr& expr) {
    if (expr.kind() != ir::Expr::Kind::load || !dropped.contains(expr.value())) return expr;
    ir::Exprs index = expr.args();
    // An index from data stays where it is, so that it is still checked.
    for (const size_t axis : dropped[expr.value()]) {
      index[axis] = index[axis].kind() == ir::Expr::Kind::index
                        ? ir::Expr::index(0)
                        : min(index[axis], ir::Expr::index(0));
    }
    return expr.with_args(index);
  });
  for (ir::Node& node : graph.nodes) {
    if (!dropped.empty()) node.rewrite(std::cref(read_first_slice));
    ir::Store& store = node.stores[0];
    ir::Value& value = graph.values[store.value];
    if (node.kind != ir::Node::Kind::map || value.role != ir::Value::Role::intermediate) continue;
    for (size_t axis = 0; axis < node.axes.size(); ++axis) {
      const ir::Axis& own = node.axes[axis];
      if (own.extent.range().lo < 2 || ir::uses_any({&store.element, 1}, {own})) continue;
      node.axes[axis] = {0, 1};
      store.index[axis] = 0;
      value.type.shape[axis] = 1;
      dropped[store.value].push_back(axis);
    }
  }
}

}  // namespace pumice::passes
