#include "passes/norm.h"

#include <algorithm>

#include "ir/walk.h"
#include "passes/patterns.h"

namespace pumice::passes {

using ir::Expr;
using ir::Node;

namespace {

/// Takes the factors and terms off `y`, from the outside in, until `core` is left.
bool peel(const Expr& y, const Expr& core, const std::vector<bool>& is_fixed, Norm& norm) {
  const Expr expr = without_casts(y);
  if (expr.same_as(without_casts(core))) return true;
  if (!expr.is(ScalarOp::add) && !expr.is(ScalarOp::mul) && !expr.is(ScalarOp::div)) return false;
  for (const size_t side : {1, 0}) {
    const Expr other = widen(expr.args()[side]);
    const bool is_constant = is_weight(other, is_fixed);
    const bool is_of_row =
        ir::loads_in({&other, 1}).empty() && ir::variables_in({&other, 1}).empty();
    Norm inside = norm;
    if (expr.is(ScalarOp::add) && is_constant && norm.scale.is_number(1)) {
      inside.shift = norm.shift + other * norm.gain;
    } else if (!expr.is(ScalarOp::add) && (is_constant || is_of_row) &&
               (side == 1 || expr.is(ScalarOp::mul))) {
      Expr& factor = is_constant ? inside.gain : inside.scale;
      factor = Expr::apply(expr.op(), {factor, other});
    } else {
      continue;
    }
    if (!peel(expr.args()[1 - side], core, is_fixed, inside)) return false;
    norm = std::move(inside);
    return true;
  }
  return false;
}

}  // namespace

std::optional<Norm> read_norm(const Node& node, const Expr& y, const std::vector<bool>& is_fixed) {
  const auto is_sum = [](const ir::Reduction& r) {
    return r.op == ScalarOp::add && r.body.dtype() == DType::f32;
  };
  if (node.kind != Node::Kind::reduce || node.keeps_fp32 || node.reductions.size() > 2 ||
      !std::ranges::all_of(node.reductions, is_sum)) {
    return std::nullopt;
  }
  const Expr& square = node.reductions.back().body;
  if (!square.is(ScalarOp::mul) || !square.args()[0].same_as(square.args()[1])) return std::nullopt;
  const Expr& core = square.args()[0];
  Norm norm = {core};
  if (node.reductions.size() == 2) {
    norm.x = node.reductions[0].body;
    norm.mean =
        Expr::result(0, DType::f32) / Expr::index(product(extents_of(node.inner))).cast(DType::f32);
    if (!core.same_as(norm.x - *norm.mean)) return std::nullopt;
  }
  return peel(y, core, is_fixed, norm) ? std::optional(norm) : std::nullopt;
}

}  // namespace pumice::passes
