// The expression for one element of a tensor: loads at computed indices, and arithmetic on them.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include <span>
#include "base/scalar.h"
#include "base/scalar_op.h"
#include "base/sym.h"

namespace pumice::ir {

/// A value's place in its Graph.
using ValueId = int;

/// An immutable, typed expression. Equal subexpressions have equal fingerprints, so a walk treats
/// it as a graph and not as a tree.
class Expr {
 public:
  enum class Kind : uint8_t {
    literal,
    index,        ///< sym(), as an int32.
    nonnegative,  ///< sym() >= 0.
    load,         ///< The element of value() at the int32 indices args().
    result,       ///< The node's reduction number value().
    apply,        ///< op() of args().
    cast,
    /// args()[0] as an index into an axis of sym() elements, counted from the end if negative. One
    /// that is out of range makes the run fail, and yields 0 meanwhile.
    checked_index,
  };

  /// A number that takes the type of what it is combined with, as in `x * 0.5`.
  Expr(double number = 0);  // NOLINT(google-explicit-constructor)

  static Expr literal(Scalar value, DType dtype);
  static Expr number(double value, DType dtype);
  static Expr index(const Sym& value);
  static Expr nonnegative(const Sym& value);
  static Expr load(ValueId value, DType dtype, std::vector<Expr> index);
  static Expr result(int reduction, DType dtype);
  /// Throws ModelError if the operands' types do not suit `op`.
  static Expr apply(ScalarOp op, std::vector<Expr> args);
  /// The same, but never replaced by something simpler.
  static Expr unsimplified(ScalarOp op, std::vector<Expr> args);
  static Expr checked_index(const Expr& index, const Sym& extent);

  Expr cast(DType dtype) const;
  /// The same operation on other operands.
  Expr with_args(std::vector<Expr> args) const;

  Kind kind() const;
  DType dtype() const;
  ScalarOp op() const;
  const std::vector<Expr>& args() const;
  const Sym& sym() const;
  Scalar scalar() const;
  int value() const;
  /// Whether it reads no tensor and no reduction.
  bool is_positional() const;
  /// The tensors that it reads, each once, in the order of loads_in().
  const std::vector<ValueId>& loaded_values() const;
  Fingerprint fingerprint() const;

  bool is(ScalarOp operation) const { return kind() == Kind::apply && op() == operation; }
  bool is_number(double number) const;
  bool same_as(const Expr& other) const { return fingerprint() == other.fingerprint(); }

 private:
  struct Node;
  explicit Expr(Node node);

  std::shared_ptr<const Node> node_;
};

using Exprs = std::vector<Expr>;

inline Expr operator+(const Expr& a, const Expr& b) { return Expr::apply(ScalarOp::add, {a, b}); }
inline Expr operator-(const Expr& a, const Expr& b) { return Expr::apply(ScalarOp::sub, {a, b}); }
inline Expr operator*(const Expr& a, const Expr& b) { return Expr::apply(ScalarOp::mul, {a, b}); }
inline Expr operator/(const Expr& a, const Expr& b) { return Expr::apply(ScalarOp::div, {a, b}); }
inline Expr operator%(const Expr& a, const Expr& b) { return Expr::apply(ScalarOp::rem, {a, b}); }
inline Expr operator-(const Expr& a) { return Expr::apply(ScalarOp::neg, {a}); }
inline Expr operator<(const Expr& a, const Expr& b) { return Expr::apply(ScalarOp::less, {a, b}); }
inline Expr operator>(const Expr& a, const Expr& b) { return b < a; }
inline Expr operator<=(const Expr& a, const Expr& b) {
  return Expr::apply(ScalarOp::less_equal, {a, b});
}
inline Expr operator>=(const Expr& a, const Expr& b) { return b <= a; }
inline Expr operator&(const Expr& a, const Expr& b) {
  return Expr::apply(ScalarOp::bit_and, {a, b});
}
inline Expr operator|(const Expr& a, const Expr& b) {
  return Expr::apply(ScalarOp::bit_or, {a, b});
}
inline Expr operator!(const Expr& a) { return Expr::apply(ScalarOp::bit_not, {a}); }
inline Expr equal(const Expr& a, const Expr& b) { return Expr::apply(ScalarOp::equal, {a, b}); }
inline Expr min(const Expr& a, const Expr& b) { return Expr::apply(ScalarOp::min, {a, b}); }
inline Expr max(const Expr& a, const Expr& b) { return Expr::apply(ScalarOp::max, {a, b}); }
inline Expr pow(const Expr& a, const Expr& b) { return Expr::apply(ScalarOp::pow, {a, b}); }
inline Expr abs(const Expr& a) { return Expr::apply(ScalarOp::abs, {a}); }
inline Expr floor(const Expr& a) { return Expr::apply(ScalarOp::floor, {a}); }
inline Expr round(const Expr& a) { return Expr::apply(ScalarOp::round, {a}); }
inline Expr sqrt(const Expr& a) { return Expr::apply(ScalarOp::sqrt, {a}); }
inline Expr exp(const Expr& a) { return Expr::apply(ScalarOp::exp, {a}); }
inline Expr log(const Expr& a) { return Expr::apply(ScalarOp::log, {a}); }
inline Expr sin(const Expr& a) { return Expr::apply(ScalarOp::sin, {a}); }
inline Expr cos(const Expr& a) { return Expr::apply(ScalarOp::cos, {a}); }
inline Expr tanh(const Expr& a) { return Expr::apply(ScalarOp::tanh, {a}); }
inline Expr erf(const Expr& a) { return Expr::apply(ScalarOp::erf, {a}); }
inline Expr is_nan(const Expr& a) { return Expr::apply(ScalarOp::is_nan, {a}); }

/// A positional condition also guards the loads in both branches: they may be out of range where
/// their branch is not taken. That is how padding and concatenation are written.
inline Expr select(const Expr& condition, const Expr& yes, const Expr& no) {
  return Expr::apply(ScalarOp::select, {condition, yes, no});
}

inline Expr boolean(bool value) { return Expr::number(value ? 1 : 0, DType::boolean); }
/// `0 <= index < extent`.
inline Expr within(const Sym& index, const Sym& extent) {
  return Expr::nonnegative(index) & Expr::nonnegative(extent - 1 - index);
}
/// `a` in the type that sums of it should be kept in.
inline Expr widen(const Expr& a) { return a.cast(widened(a.dtype())); }

/// Symbolic indices as expressions.
Exprs index_exprs(std::span<const Sym> index);
/// The inverse, unless one of them depends on data.
std::optional<Syms> index_syms(std::span<const Expr> index);

}  // namespace pumice::ir
