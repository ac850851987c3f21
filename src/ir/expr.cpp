#include "ir/expr.h"

#include <algorithm>

#include "base/error.h"
#include "base/lists.h"

namespace pumice::ir {

struct Expr::Node {
  Kind kind;
  DType dtype;
  ScalarOp op = ScalarOp::add;
  Exprs args;
  Sym sym;
  Scalar scalar;
  int value = 0;
  bool is_untyped = false;
  bool is_positional = true;
  /// Every pass asks for these, and walking a large graph for them would miss the caches.
  std::vector<ValueId> loaded_values;
  Fingerprint fingerprint;
};

namespace {

/// `base ^ exponent` without a logarithm, for the exponents that models commonly use.
std::optional<Expr> simplify_power(const Expr& base, const Expr& exponent) {
  if (exponent.is_number(1)) return base;
  if (exponent.is_number(2)) return base * base;
  if (exponent.is_number(3)) return base * base * base;
  if (exponent.is_number(-1)) return 1 / base;
  return std::nullopt;
}

/// Identities that hold for every value, NaN included.
std::optional<Expr> simplify(ScalarOp op, const Exprs& args) {
  const Expr& a = args.front();
  const Expr& b = args.back();
  switch (op) {
    case ScalarOp::select:
      if (a.kind() == Expr::Kind::literal) return a.is_number(0) ? args[2] : args[1];
      if (args[1].same_as(args[2])) return args[1];
      break;
    case ScalarOp::bit_and:
    case ScalarOp::bit_or:
      if (a.dtype() != DType::boolean) break;
      if (a.kind() == Expr::Kind::literal) return a.is_number(op == ScalarOp::bit_or) ? a : b;
      if (b.kind() == Expr::Kind::literal) return b.is_number(op == ScalarOp::bit_or) ? b : a;
      break;
    case ScalarOp::mul:
      if (a.is_number(1)) return b;
      [[fallthrough]];
    case ScalarOp::div:
      if (b.is_number(1)) return a;
      break;
    case ScalarOp::pow: return simplify_power(a, b);
    default: break;
  }
  return std::nullopt;
}

}  // namespace

Expr::Expr(Node node) {
  node.is_positional = node.kind != Kind::load && node.kind != Kind::result &&
                       std::ranges::all_of(node.args, &Expr::is_positional);
  for (const Expr& arg : node.args) {
    for (const ValueId id : arg.loaded_values()) add_unique(node.loaded_values, id);
  }
  if (node.kind == Kind::load) add_unique(node.loaded_values, node.value);
  node.fingerprint = Fingerprint::of(node.kind, node.dtype, node.op, node.args, node.sym,
                                     node.scalar.integer(), node.value);
  node_ = std::make_shared<const Node>(std::move(node));
}

Expr::Expr(double number)
    : Expr(Node{.kind = Kind::literal,
                .dtype = DType::f64,
                .scalar = Scalar::from_real(number),
                .is_untyped = true}) {}

Expr Expr::literal(Scalar value, DType dtype) {
  return Expr(Node{.kind = Kind::literal, .dtype = dtype, .scalar = value});
}

Expr Expr::number(double value, DType dtype) {
  return literal(convert(Scalar::from_real(value), DType::f64, dtype), dtype);
}

Expr Expr::index(const Sym& value) {
  return Expr(Node{.kind = Kind::index, .dtype = DType::i32, .sym = value});
}

Expr Expr::nonnegative(const Sym& value) {
  if (provably_nonnegative(value)) return boolean(true);
  if (provably_nonnegative(-1 - value)) return boolean(false);
  return Expr(Node{.kind = Kind::nonnegative, .dtype = DType::boolean, .sym = sign_test(value)});
}

Expr Expr::load(ValueId value, DType dtype, Exprs index) {
  return Expr(Node{.kind = Kind::load, .dtype = dtype, .args = std::move(index), .value = value});
}

Expr Expr::result(int reduction, DType dtype) {
  return Expr(Node{.kind = Kind::result, .dtype = dtype, .value = reduction});
}

Expr Expr::apply(ScalarOp op, Exprs args) {
  const Expr plain = unsimplified(op, std::move(args));
  return simplify(op, plain.args()).value_or(plain);
}

Expr Expr::unsimplified(ScalarOp op, Exprs args) {
  const ScalarOpInfo& about = info(op);
  invariant(std::ssize(args) == about.arity, "{} with {} operands", about.name, args.size());
  const bool has_condition = op == ScalarOp::select;
  require(!has_condition || args[0].dtype() == DType::boolean, "a condition must be bool, not {}",
          args[0].dtype());

  const std::span<Expr> operands = std::span(args).subspan(has_condition ? 1 : 0);
  const Expr& typed = operands.front().node_->is_untyped ? operands.back() : operands.front();
  const DType dtype = typed.node_->is_untyped ? DType::f32 : typed.dtype();
  require(about.accepts(dtype), "{} is not defined on {}", about.name, dtype);
  for (Expr& operand : operands) {
    if (operand.node_->is_untyped) operand = operand.cast(dtype);
    require(operand.dtype() == dtype, "type mismatch: {} of {} and {}", about.name, dtype,
            operand.dtype());
  }
  return Expr(Node{.kind = Kind::apply,
                   .dtype = about.yields_bool ? DType::boolean : dtype,
                   .op = op,
                   .args = std::move(args)});
}

Expr Expr::checked_index(const Expr& index, const Sym& extent) {
  require(is_signed(index.dtype()), "indices must be signed integers, not {}", index.dtype());
  if (index.kind() == Kind::literal) {
    const int64_t position = index.scalar().integer();
    if (position >= -extent.range().lo && position < extent.range().lo) {
      return Expr::index(position < 0 ? extent + position : position);
    }
  }
  return Expr(
      Node{.kind = Kind::checked_index, .dtype = DType::i32, .args = {index}, .sym = extent});
}

Expr Expr::cast(DType dtype) const {
  if (kind() == Kind::literal) return literal(convert(scalar(), this->dtype(), dtype), dtype);
  if (dtype == this->dtype()) return *this;
  if (kind() == Kind::index && sym().is_constant()) {
    return literal(Scalar::from_integer(sym().constant()), DType::i64).cast(dtype);
  }
  return Expr(Node{.kind = Kind::cast, .dtype = dtype, .args = {*this}});
}

Expr Expr::with_args(Exprs args) const {
  if (std::ranges::equal(args, this->args(), &Expr::same_as)) return *this;
  switch (kind()) {
    case Kind::load: return load(value(), dtype(), std::move(args));
    case Kind::cast: return args[0].cast(dtype());
    case Kind::checked_index: return checked_index(args[0], sym());
    default: return apply(op(), std::move(args));
  }
}

Expr::Kind Expr::kind() const { return node_->kind; }
DType Expr::dtype() const { return node_->dtype; }
ScalarOp Expr::op() const { return node_->op; }
const Exprs& Expr::args() const { return node_->args; }
const Sym& Expr::sym() const { return node_->sym; }
Scalar Expr::scalar() const { return node_->scalar; }
int Expr::value() const { return node_->value; }
bool Expr::is_positional() const { return node_->is_positional; }
const std::vector<ValueId>& Expr::loaded_values() const { return node_->loaded_values; }
Fingerprint Expr::fingerprint() const { return node_->fingerprint; }

bool Expr::is_number(double number) const {
  return kind() == Kind::literal && convert(scalar(), dtype(), DType::f64).real() == number;
}

Exprs index_exprs(std::span<const Sym> index) { return map_each(index, Expr::index); }

std::optional<Syms> index_syms(std::span<const Expr> index) {
  Syms result;
  for (const Expr& coordinate : index) {
    if (coordinate.kind() != Expr::Kind::index) return std::nullopt;
    result.push_back(coordinate.sym());
  }
  return result;
}

}  // namespace pumice::ir
