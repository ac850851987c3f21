#include "passes/long_rows.h"

#include <algorithm>

#include "base/lists.h"
#include "base/text.h"
#include "ir/walk.h"

namespace pumice::passes {
namespace {

/// One workgroup reduces this many elements in about the time of a further dispatch.
constexpr int64_t max_row_length = 16384;
/// From this many rows on, they keep a device busy however long they are.
constexpr int64_t many_rows = 128;

/// What `a` divides `variable` by, if it does anywhere.
std::optional<Sym> divisor_of(const Sym& a, const Sym& variable) {
  for (const Sym::Term& term : a.terms()) {
    const Syms& operands = term.atom->operands;
    if (term.atom->kind == Atom::Kind::quotient && operands[0] == variable) return operands[1];
    for (const Sym& operand : operands) {
      if (auto divisor = divisor_of(operand, variable)) return divisor;
    }
  }
  return std::nullopt;
}

}  // namespace

bool has_long_rows(const ir::Node& node) {
  return product(extents_of(node.inner)).range().hi > max_row_length &&
         product(extents_of(node.axes)).range().hi < many_rows;
}

bool is_divisible(const ir::Node& node) {
  const auto needs_result = [](const ir::Reduction& reduction) {
    return std::ranges::any_of(ir::subexpressions({&reduction.body, 1}), [](const ir::Expr& expr) {
      return expr.kind() == ir::Expr::Kind::result;
    });
  };
  return node.kind == ir::Node::Kind::reduce &&
         std::ranges::none_of(node.reductions, needs_result) &&
         std::ranges::none_of(node.stores, [&](const ir::Store& s) { return node.is_inner(s); });
}

void unflatten_row(ir::Node& node) {
  while (true) {
    const ir::Axis row = node.inner.back();
    std::optional<Sym> length;
    for (const ir::Expr& expr : ir::subexpressions(node.expressions())) {
      const auto divisor = divisor_of(expr.sym(), row.index);
      if (divisor && !divisor->has_index() && row.extent % *divisor == 0 &&
          (!length || divisor->range().hi > length->range().hi))
        length = divisor;
    }
    if (!length) return;
    const ir::Axes halves =
        ir::make_axes(message("r{}.", node.inner.size()), Syms{row.extent / *length, *length});
    const ir::Expr position = ir::Expr::index(halves[0].index * *length + halves[1].index);
    node.rewrite([&](const ir::Expr& e) {
      return ir::substitute(e, {&row.index, 1}, {&position, 1});
    });
    node.inner.back() = halves[0];
    node.inner.push_back(halves[1]);
  }
}

}  // namespace pumice::passes
