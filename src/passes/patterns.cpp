#include "passes/patterns.h"

#include <algorithm>

#include "base/lists.h"
#include "ir/walk.h"

namespace pumice::passes {

using ir::Expr;

bool is_single_product(const ir::Node& node) {
  return node.kind == ir::Node::Kind::contract && node.reductions.size() == 1;
}

ir::Exprs reduction_bodies(const ir::Node& node) {
  return map_each(node.reductions, [](const ir::Reduction& reduction) { return reduction.body; });
}

const ir::Store& store_read_by(const Expr& load, const ir::Node& producer) {
  return *std::ranges::find(producer.stores, load.value(), &ir::Store::value);
}

Expr with_result(const Expr& expr, const Expr& value) {
  return ir::Rewriter(
      [&](const Expr& part) { return part.kind() == Expr::Kind::result ? value : part; })(expr);
}

Expr without_casts(const Expr& expr) {
  const bool converts =
      expr.kind() == Expr::Kind::cast && is_float(expr.dtype()) && is_float(expr.args()[0].dtype());
  return converts ? without_casts(expr.args()[0]) : expr;
}

bool is_weight(const Expr& expr, const std::vector<bool>& is_fixed) {
  const auto is_static = [](const Sym& v) {
    return v.has_index() && v.atom()->extent.is_constant();
  };
  const auto is_fixed_part = [&](const Expr& part) {
    return part.kind() == Expr::Kind::load ? is_fixed[part.value()]
                                           : part.kind() != Expr::Kind::result;
  };
  return !expr.is_positional() &&
         std::ranges::all_of(ir::subexpressions({&expr, 1}), is_fixed_part) &&
         std::ranges::all_of(ir::variables_in({&expr, 1}), is_static);
}

}  // namespace pumice::passes
