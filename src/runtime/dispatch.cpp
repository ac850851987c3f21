#include "runtime/dispatch.h"

#include "base/error.h"
#include "base/lists.h"
#include "ir/print.h"
#include "ir/walk.h"
#include "kernels/writer.h"

namespace pumice::runtime {

device::Dispatch make_dispatch(const ir::Graph& graph, const ir::Node& node,
                               const device::Pipeline& pipeline, const Bindings& bindings) {
  device::Dispatch dispatch = {&pipeline};
  for (const ir::ValueId id : node.inputs())
    dispatch.arguments.push_back({bindings.value(id), false});
  for (const ir::ValueId id : node.outputs())
    dispatch.arguments.push_back(
        {bindings.value(id), true, bindings.is_shared && bindings.is_shared(id)});
  if (kernels::reads_sizes(graph, node)) dispatch.arguments.push_back({bindings.sizes, false});
  if (node.checks_indices()) dispatch.arguments.push_back({bindings.status, true});
  return dispatch;
}

void report_bad_index(const ir::Graph& graph, const ir::Node& node) {
  std::vector<std::string> checks;
  for (const ir::Expr& expr : ir::subexpressions(node.expressions())) {
    if (expr.kind() != ir::Expr::Kind::checked_index) continue;
    std::string origin;
    for (const ir::Expr& load : ir::loads_in(expr.args())) {
      const ir::Value& value = graph.values[load.value()];
      if (value.role == ir::Value::Role::input) origin = message(" from input '{}'", value.name);
    }
    add_unique(checks, message("an index{} into {} elements", origin, expr.sym()));
  }
  fail<InputError>("{} is out of range, in one of the nodes {}", join(checks, " or "),
                   source_names(graph, node));
}

}  // namespace pumice::runtime
