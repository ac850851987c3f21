#include "kernels/work.h"

#include "base/lists.h"
#include "ir/walk.h"
#include "kernels/access.h"

namespace pumice::kernels {
namespace {

int64_t arithmetic_work(const ir::Expr& operand) {
  // Widening an fp16 operand is undone before it costs anything.
  if (operand.kind() == ir::Expr::Kind::cast && operand.args()[0].dtype() == DType::f16)
    return arithmetic_work(operand.args()[0]);
  return operand.is(ScalarOp::select) ? 1 : ir::arithmetic_cost({&operand, 1});
}

int64_t load_work(const Task& task, const ir::Expr& operand) {
  constexpr int64_t scalar_load = 4;
  const ir::Axis& along = task.node.inner.back();
  int64_t work = 0;
  for (const ir::Expr& load : ir::loads_in({&operand, 1})) {
    const ir::Value& value = task.graph.values[load.value()];
    if (value.is_prepacked || ir::variables_in({&load, 1}).empty()) continue;
    const auto run = contiguous_run(task.graph, {load}, task.node.inner);
    const bool is_vector = run && run->variable == along.index && along.extent.range().hi % 4 == 0;
    work += is_vector ? static_cast<int64_t>(size_of(value.type.dtype)) / 4 : scalar_load;
  }
  return work;
}

}  // namespace

Work ideal_work(const ir::Node& node) {
  const ir::Exprs stored =
      map_each(node.stores, [](const ir::Store& store) { return store.element; });
  return {
      arithmetic_work(node.lhs()) + std::ssize(node.reductions) - node.products, 0,
      ir::arithmetic_cost(stored) + 2 * std::ssize(ir::loads_in(stored)) + 2 * std::ssize(stored)};
}

Work work_of(const Task& task) {
  Work work = ideal_work(task.node);
  work.lhs += load_work(task, task.node.lhs());
  work.rhs = arithmetic_work(task.node.rhs()) + load_work(task, task.node.rhs());
  return work;
}

}  // namespace pumice::kernels
