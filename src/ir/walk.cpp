#include "ir/walk.h"

#include <algorithm>
#include <unordered_set>

#include "base/lists.h"
#include "base/sym_atom.h"

namespace pumice::ir {
namespace {

using Seen = std::unordered_set<Fingerprint, Fingerprint::Hash>;

void collect(const Expr& expr, Seen& seen, Exprs& found) {
  if (!seen.insert(expr.fingerprint()).second) return;
  for (const Expr& arg : expr.args()) collect(arg, seen, found);
  found.push_back(expr);
}

/// Substitutes into index arithmetic. What depends on data cannot stay symbolic, so the parts that
/// do are spelled out as int32 operations.
class IndexSubstitution {
 public:
  IndexSubstitution(std::span<const Sym> variables, std::span<const Expr> values) {
    for (size_t i = 0; i < variables.size(); ++i) {
      if (values[i].kind() == Expr::Kind::index) {
        symbolic_.bind(variables[i], values[i].sym());
      } else if (!variables[i].is_constant()) {
        data_.emplace_back(variables[i], values[i]);
      }
    }
  }

  Expr operator()(const Sym& a) const {
    if (std::ranges::none_of(data_,
                             [&](const auto& entry) { return depends_on(a, entry.first); })) {
      return Expr::index(symbolic_(a));
    }
    if (a.atom() != nullptr) return spell_out(a);
    Expr sum = Expr::index(a.constant());
    for (const Sym::Term& term : a.terms()) {
      sum = sum + (*this)(atom_of(term)) * static_cast<double>(term.coefficient);
    }
    return sum;
  }

 private:
  Expr spell_out(const Sym& a) const {
    for (const auto& [variable, value] : data_) {
      if (variable == a) return value;
    }
    const Exprs x = map_each(a.atom()->operands, *this);
    const auto modulo = [&] { return (x[0] % x[1] + x[1]) % x[1]; };
    switch (a.atom()->kind) {
      case Atom::Kind::quotient: return (x[0] - modulo()) / x[1];
      case Atom::Kind::remainder: return modulo();
      case Atom::Kind::minimum: return min(x[0], x[1]);
      case Atom::Kind::maximum: return max(x[0], x[1]);
      default: return std::accumulate(x.begin() + 1, x.end(), x[0], std::multiplies());
    }
  }

  Substitution symbolic_;
  std::vector<std::pair<Sym, Expr>> data_;
};

}  // namespace

Exprs subexpressions(std::span<const Expr> roots) {
  Seen seen;
  Exprs found;
  for (const Expr& root : roots) collect(root, seen, found);
  return found;
}

Exprs loads_in(std::span<const Expr> roots) {
  Exprs found = subexpressions(roots);
  std::erase_if(found, [](const Expr& expr) { return expr.kind() != Expr::Kind::load; });
  return found;
}

Syms variables_in(std::span<const Expr> roots) {
  Syms found;
  for (const Expr& expr : subexpressions(roots)) {
    for (const Sym& variable : variables_of(expr.sym())) add_unique(found, variable);
  }
  return found;
}

int arithmetic_cost(std::span<const Expr> roots) {
  int cost = 0;
  for (const Expr& expr : subexpressions(roots)) {
    if (expr.kind() == Expr::Kind::apply) cost += info(expr.op()).cost;
    if (expr.kind() == Expr::Kind::cast) cost += 1;
    if (expr.kind() == Expr::Kind::checked_index) cost += 4;
  }
  return cost;
}

Expr Rewriter::operator()(const Expr& expr) const {
  if (const auto found = done_.find(expr.fingerprint()); found != done_.end()) return found->second;
  Expr result = rule_(expr.with_args(map_each(expr.args(), *this)));
  done_.emplace(expr.fingerprint(), result);
  return result;
}

Expr substitute(const Expr& expr, std::span<const Sym> variables, std::span<const Expr> values) {
  const IndexSubstitution replace(variables, values);
  return Rewriter([&](const Expr& part) {
    if (part.kind() == Expr::Kind::index) return replace(part.sym());
    if (part.kind() != Expr::Kind::nonnegative) return part;
    const Expr tested = replace(part.sym());
    return tested.kind() == Expr::Kind::index ? Expr::nonnegative(tested.sym()) : tested >= 0;
  })(expr);
}

}  // namespace pumice::ir
