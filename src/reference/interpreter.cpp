#include "reference/interpreter.h"

#include "base/integers.h"
#include "base/lists.h"
#include "reference/arithmetic.h"

namespace pumice::reference {

using ir::Expr;
using Column = Interpreter::Column;

template <class Compute>
const Column& Interpreter::add_column(const Compute& compute) {
  Column& column = columns_.emplace_back(batch);
  steps_.emplace_back([this, &column, compute] {
    for (int64_t i = 0; i < count_; ++i) column[i] = compute(i);
  });
  return column;
}

const Column& Interpreter::add_constant(Scalar value) {
  return columns_.emplace_back(batch, value);
}

Interpreter::Interpreter(const Environment& environment, const ir::Axes& outer,
                         const ir::Axes& inner)
    : environment_(environment),
      inner_points_(element_count(ir::evaluate_shape(extents_of(inner), environment.sizes))) {
  const ir::Axes axes = concatenated(outer, inner);
  int64_t stride = 1;
  for (auto axis = axes.rbegin(); axis != axes.rend(); ++axis) {
    if (axis->index.is_constant()) continue;
    const int64_t extent = evaluate(axis->extent, environment.sizes);
    known_[axis->index.atom()->fingerprint] = &add_column([this, stride, extent](int64_t i) {
      return Scalar::from_integer((first_ + i) / stride % extent);
    });
    stride *= extent;
  }
}

const Column& Interpreter::add_sym(const Sym& sym) {
  if (!sym.has_index())
    return add_constant(Scalar::from_integer(evaluate(sym, environment_.sizes)));
  if (sym.atom() != nullptr) return add_atom(*sym.atom());
  const auto terms = map_each(sym.terms(), [&](const Sym::Term& term) {
    return std::pair(&add_atom(*term.atom), term.coefficient);
  });
  return add_column([terms, constant = sym.constant()](int64_t i) {
    int64_t sum = constant;
    for (const auto& [atom, coefficient] : terms) sum += (*atom)[i].integer() * coefficient;
    return Scalar::from_integer(sum);
  });
}

const Column& Interpreter::add_atom(const Atom& atom) {
  if (const auto found = known_.find(atom.fingerprint); found != known_.end())
    return *found->second;
  if (atom.is_variable()) {
    return add_constant(Scalar::from_integer(environment_.sizes.at(atom.name)));
  }
  const auto operands = map_each(atom.operands, [&](const Sym& sym) { return &add_sym(sym); });
  const Column& column = add_column([operands, kind = atom.kind](int64_t i) {
    int64_t a = (*operands[0])[i].integer();
    for (size_t k = 1; k < operands.size(); ++k) {
      const int64_t b = (*operands[k])[i].integer();
      switch (kind) {
        case Atom::Kind::quotient: a = b > 0 ? floor_div(a, b) : 0; break;
        case Atom::Kind::remainder: a = b > 0 ? floor_mod(a, b) : 0; break;
        case Atom::Kind::minimum: a = std::min(a, b); break;
        case Atom::Kind::maximum: a = std::max(a, b); break;
        default: a *= b;
      }
    }
    return Scalar::from_integer(a);
  });
  known_[atom.fingerprint] = &column;
  return column;
}

const Column& Interpreter::add_load(const Expr& expr, const std::vector<const Column*>& index) {
  return add_column([index, &array = environment_.array(expr.value())](int64_t i) {
    int64_t position = 0;
    for (size_t axis = 0; axis < index.size(); ++axis) {
      const int64_t coordinate = (*index[axis])[i].integer();
      // Both branches of a select are evaluated, and the one not taken may be out of range.
      if (coordinate < 0 || coordinate >= array.shape()[axis]) return Scalar();
      position = position * array.shape()[axis] + coordinate;
    }
    return read_element(array, position);
  });
}

const Column& Interpreter::add_operation(const Expr& expr) {
  const auto args = map_each(expr.args(), [&](const Expr& arg) { return &add(arg); });
  if (expr.kind() == Expr::Kind::load) return add_load(expr, args);
  const Column& a = *args.front();
  const Column& b = *args.back();
  const DType operands = expr.args().back().dtype();
  if (expr.kind() == Expr::Kind::cast) {
    return add_column(
        [&a, operands, to = expr.dtype()](int64_t i) { return convert(a[i], operands, to); });
  }
  if (expr.kind() == Expr::Kind::checked_index) {
    return add_column([&a, extent = evaluate(expr.sym(), environment_.sizes)](int64_t i) {
      const int64_t index = a[i].integer();
      require<InputError>(index >= -extent && index < extent,
                          "index {} is out of range for an axis of {} elements", index, extent);
      return Scalar::from_integer(index < 0 ? index + extent : index);
    });
  }
  if (expr.is(ScalarOp::select)) {
    return add_column(
        [&a, &yes = *args[1], &b](int64_t i) { return a[i].integer() != 0 ? yes[i] : b[i]; });
  }
  return add_column(
      [&a, &b, operands, op = expr.op()](int64_t i) { return apply(op, operands, a[i], b[i]); });
}

const Column& Interpreter::add(const Expr& expr) {
  const Column*& column = known_[expr.fingerprint()];
  if (column != nullptr) return *column;
  switch (expr.kind()) {
    case Expr::Kind::literal: column = &add_constant(expr.scalar()); break;
    case Expr::Kind::index: column = &add_sym(expr.sym()); break;
    case Expr::Kind::nonnegative:
      column = &add_column([&tested = add_sym(expr.sym())](int64_t i) {
        return Scalar::from_integer(tested[i].integer() >= 0 ? 1 : 0);
      });
      break;
    case Expr::Kind::result:
      column = &add_column([this, &results = environment_.results[expr.value()]](int64_t i) {
        return results[(first_ + i) / inner_points_];
      });
      break;
    default: column = &add_operation(expr);
  }
  return *column;
}

}  // namespace pumice::reference
