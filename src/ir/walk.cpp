#include "ir/walk.h"

#include <algorithm>
#include <array>
#include <memory_resource>
#include <unordered_set>

#include "base/error.h"
#include "base/lists.h"
#include "base/sym_atom.h"

namespace pumice::ir {
namespace {

using Seen = std::pmr::unordered_set<Fingerprint, Fingerprint::Hash>;
using Visitor = std::function<void(const Expr&)>;

void walk(const Expr& expr, Seen& seen, const Visitor& visit) {
  if (!seen.insert(expr.fingerprint()).second) return;
  for (const Expr& arg : expr.args()) walk(arg, seen, visit);
  visit(expr);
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
    require<UnsupportedError>(a.range().fits_int32(),
                              "a tensor is too large: {} exceeds the 32 bits of an index", a);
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

void for_each_subexpression(std::span<const Expr> roots, const Visitor& visit) {
  // Most expressions are small, and every pass walks them all.
  std::array<std::byte, 4096> room;
  std::pmr::monotonic_buffer_resource memory(room.data(), room.size());
  Seen seen(&memory);
  for (const Expr& root : roots) walk(root, seen, visit);
}

Exprs subexpressions(std::span<const Expr> roots) {
  Exprs found;
  for_each_subexpression(roots, [&](const Expr& expr) { found.push_back(expr); });
  return found;
}

Exprs loads_in(std::span<const Expr> roots) {
  Exprs found;
  for_each_subexpression(roots, [&](const Expr& expr) {
    if (expr.kind() == Expr::Kind::load) found.push_back(expr);
  });
  return found;
}

Syms variables_in(std::span<const Expr> roots) {
  Syms found;
  for_each_subexpression(roots, [&](const Expr& expr) { add_variables(expr.sym(), found); });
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
