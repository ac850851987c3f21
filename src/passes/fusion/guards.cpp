#include "passes/fusion/guards.h"

#include <algorithm>

#include "base/lists.h"
#include "ir/walk.h"

namespace pumice::passes {
namespace {

using ir::Expr;
using Values = std::vector<ir::ValueId>;

bool reads_any(const Expr& expr, const Values& values) {
  return std::ranges::any_of(ir::loads_in({&expr, 1}),
                             [&](const Expr& load) { return contains(values, load.value()); });
}

/// Wrapping, unlike clamping, makes one index of the two halves of a rotation.
Sym wrapped(const Sym& coordinate, const Sym& extent) {
  const bool is_inside =
      provably_nonnegative(coordinate) && provably_nonnegative(extent - 1 - coordinate);
  return is_inside ? coordinate : coordinate % extent;
}

/// `coordinate` under the same selects as `load` is in `roots`, and zero where none leads to it.
Expr behind_selects(const Expr& coordinate, const Expr& load, const ir::Exprs& roots,
                    const Values& unknown) {
  const Expr zero = Expr::number(0, DType::i32);
  FingerprintMap<Expr> found = {{load.fingerprint(), coordinate}};
  const auto in = [&](const Expr& expr) {
    const auto entry = found.find(expr.fingerprint());
    return entry == found.end() ? zero : entry->second;
  };
  const auto either = [&](const Expr& a, const Expr& b) {
    if (a.same_as(zero) || a.same_as(b) || b.same_as(coordinate)) return b;
    return b.same_as(zero) || a.same_as(coordinate) ? a : max(a, b);
  };
  const auto in_any = [&](const ir::Exprs& exprs) {
    Expr result = zero;
    for (const Expr& expr : exprs) result = either(result, in(expr));
    return result;
  };
  for (const Expr& expr : ir::subexpressions(roots)) {
    const ir::Exprs& args = expr.args();
    const bool chooses = expr.is(ScalarOp::select) && !in(args[1]).same_as(in(args[2])) &&
                         !reads_any(args[0], unknown);
    found.emplace(expr.fingerprint(),
                  chooses ? select(args[0], in(args[1]), in(args[2])) : in_any(args));
  }
  return in_any(roots);
}

}  // namespace

std::optional<ir::Exprs> unguarded_index(const Expr& load, const Syms& shape,
                                         const ir::Exprs& roots, const Values& unknown) {
  // A test of an index that is itself made of unknown values could guard the load too.
  const auto is_unknown_index = [&](const Expr& expr) {
    return expr.kind() == Expr::Kind::checked_index && reads_any(expr, unknown);
  };
  if (std::ranges::any_of(ir::subexpressions(roots), is_unknown_index)) return std::nullopt;
  ir::Exprs index;
  for (const Expr& coordinate : load.args()) {
    if (reads_any(coordinate, unknown)) return std::nullopt;
    index.push_back(coordinate.kind() == Expr::Kind::index
                        ? Expr::index(wrapped(coordinate.sym(), shape[index.size()]))
                        : behind_selects(coordinate, load, roots, unknown));
  }
  return index;
}

}  // namespace pumice::passes
