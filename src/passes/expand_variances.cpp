// A variance has to wait for its mean, which over long rows takes a second pass through memory. But
//
//   sum((x - m)^2) = sum(x^2) - m * (2 * sum(x) - n * m)
//
// and the difference cancels little where x has only fp16's digits and the sums have fp32's.
#include "ir/walk.h"
#include "passes/long_rows.h"
#include "passes/passes.h"
#include "passes/patterns.h"

namespace pumice::passes {
namespace {

using ir::Expr;

void expand(const ir::Graph& graph, ir::Node& node) {
  const auto [op, square] = node.reductions[0];
  if (op != ScalarOp::add || square.dtype() != DType::f32 || !square.is(ScalarOp::mul)) return;
  const Expr& deviation = square.args()[0];
  if (!deviation.same_as(square.args()[1]) || !deviation.is(ScalarOp::sub)) return;
  const Expr& x = deviation.args()[0];
  const Expr& mean = deviation.args()[1];
  const Expr stored = without_casts(x);
  if (stored.kind() != Expr::Kind::load || graph.values[stored.value()].type.dtype != DType::f16 ||
      ir::uses_any({&mean, 1}, node.inner)) {
    return;
  }
  const Expr sum = Expr::result(0, DType::f32);
  const Expr count = Expr::index(product(extents_of(node.inner))).cast(DType::f32);
  const Expr expanded = max(Expr::result(1, DType::f32) - mean * (sum * 2 - count * mean), 0);
  node.rewrite(ir::Rewriter([&](const Expr& e) { return e.same_as(sum) ? expanded : e; }));
  node.reductions = {{ScalarOp::add, x}, {ScalarOp::add, x * x}};
}

}  // namespace

void expand_variances(ir::Graph& graph) {
  for (ir::Node& node : graph.nodes) {
    if (node.reductions.size() == 1 && !node.keeps_fp32 && is_divisible(node) &&
        has_long_rows(node))
      expand(graph, node);
  }
}

}  // namespace pumice::passes
