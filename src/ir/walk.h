// Reading and rewriting expressions. Each distinct subexpression is handled once.
#pragma once

#include <functional>
#include <span>

#include "ir/expr.h"

namespace pumice::ir {

/// Every distinct subexpression of `roots`, operands before their users.
void for_each_subexpression(std::span<const Expr> roots,
                            const std::function<void(const Expr&)>& visit);
Exprs subexpressions(std::span<const Expr> roots);

/// The distinct loads in `roots`.
Exprs loads_in(std::span<const Expr> roots);

/// The index and size variables in `roots`.
Syms variables_in(std::span<const Expr> roots);

/// Roughly the instructions that `roots` take, loads aside.
int arithmetic_cost(std::span<const Expr> roots);

/// Rebuilds expressions from the leaves up, passing each rebuilt part through a rule.
class Rewriter {
 public:
  explicit Rewriter(std::function<Expr(const Expr&)> rule) : rule_(std::move(rule)) {}
  Expr operator()(const Expr& expr) const;

 private:
  std::function<Expr(const Expr&)> rule_;
  mutable FingerprintMap<Expr> done_;
};

/// `expr` with each of `variables` replaced by the int32 expression beside it in `values`.
Expr substitute(const Expr& expr, std::span<const Sym> variables, std::span<const Expr> values);

}  // namespace pumice::ir
