#include "kernels/packed_codes.h"

#include <algorithm>
#include <cmath>

#include "base/float_fields.h"
#include "base/narrow.h"
#include "ir/walk.h"
#include "kernels/narrow.h"
#include "kir/bits.h"

namespace pumice::kernels {
namespace {

using ir::Expr;
using kir::two_halves;
using kir::Value;

bool is_float_cast(const Expr& expr) {
  return expr.kind() == Expr::Kind::cast && is_float(expr.dtype()) &&
         is_float(expr.args()[0].dtype());
}

/// The bits of a magnitude, if `expr` is a code or a code less its zero point, and else 0.
int magnitude_bits(const Expr& expr) {
  if (const auto code = PackedCode::converted_by(expr)) return code_bits(code->dtype) - 1;
  return is_float_cast(expr) || expr.is(ScalarOp::sub) ? magnitude_bits(expr.args()[0]) : 0;
}

class PairDecoder {
 public:
  PairDecoder(Writer& k, const Point& low, const Point& high) : k_(k), low_(low), high_(high) {}

  /// `expr` times two to the power of `exponent`.
  Value decode(const Expr& expr, int exponent) const {
    if (const auto code = PackedCode::converted_by(expr)) {
      if (const auto both = from_one_word(*code, exponent)) return *both;
    }
    if (!has_packed_codes(expr)) return rounded(expr, exponent);
    const ir::Exprs& args = expr.args();
    if (is_float_cast(expr)) return decode(args[0], exponent);
    if (expr.is(ScalarOp::add) || expr.is(ScalarOp::sub)) {
      const Value left = decode(args[0], exponent);
      return kir::apply(expr.op(), {left, decode(args[1], exponent)});
    }
    if (!expr.is(ScalarOp::mul)) return rounded(expr, exponent);
    // A scale may be too small for fp16 although its weights are not. So the codes become
    // fractions, and the scale becomes as large as the largest weight.
    const int bits = magnitude_bits(args[0]);
    const Value left = decode(args[0], exponent - bits);
    return left * decode(args[1], bits);
  }

 private:
  Value rounded(const Expr& expr, int exponent) const {
    const auto at = [&](const Point& point) {
      return (k_.evaluate(expr, point).cast(DType::f32) * std::ldexp(1, exponent)).cast(DType::f16);
    };
    return kir::vector({at(low_), at(high_)});
  }

  /// Each code goes into the significand of a power of two, which is then subtracted. Those of one
  /// byte share a shift.
  std::optional<Value> from_one_word(const PackedCode& code, int exponent) const {
    const Value word = k_.evaluate(code.word, low_);
    const Value low_bit = k_.evaluate(code.first_bit, low_);
    const Value high_bit = k_.evaluate(code.first_bit, high_);
    const bool is_one_word = k_.evaluate(code.word, high_).place() == word.place();
    if (!is_one_word || !low_bit.is_constant() || !high_bit.is_constant()) return std::nullopt;
    const int64_t first = low_bit.scalar().integer();
    if (high_bit.scalar().integer() != first + 16 || exponent > 0) return std::nullopt;
    const auto twice = [&](int64_t half) {
      return k_.constant(Scalar::from_integer(half * 0x10001), DType::u32);
    };
    const int64_t place = first % 8;
    const Value moved = word >> static_cast<double>(first - place);
    const Value fields = moved & twice(((int64_t{1} << code_bits(code.dtype)) - 1) << place);
    const Value power = twice((fp16_bias + fp16_mantissa + exponent - place) << fp16_mantissa |
                              int64_t{sign_bit_of(code.dtype)} << place);
    return kir::apply(ScalarOp::bit_xor, {fields, power}).bitcast(two_halves) -
           power.bitcast(two_halves);
  }

  Writer& k_;
  const Point& low_;
  const Point& high_;
};

}  // namespace

std::optional<PackedCode> PackedCode::converted_by(const Expr& expr) {
  if (expr.kind() != Expr::Kind::cast || !is_float(expr.dtype())) return std::nullopt;
  const Expr& code = expr.args()[0];
  if (code.kind() != Expr::Kind::cast || !is_small_integer(code.dtype())) return std::nullopt;
  const Expr& shift = code.args()[0];
  if (!shift.is(ScalarOp::shift_right) || shift.dtype() != DType::u32) return std::nullopt;
  const Expr& count = shift.args()[1];
  if (count.kind() != Expr::Kind::cast || count.args()[0].kind() != Expr::Kind::index)
    return std::nullopt;
  const Range range = count.args()[0].sym().range();
  if (range.lo < 0 || range.hi + code_bits(code.dtype()) > 32) return std::nullopt;
  return PackedCode{shift.args()[0], count, code.dtype()};
}

bool has_packed_codes(const Expr& expr) {
  return std::ranges::any_of(ir::subexpressions({&expr, 1}), [](const Expr& part) {
    return PackedCode::converted_by(part).has_value();
  });
}

Value decode_pair(Writer& k, const Expr& weights, const Point& low, const Point& high) {
  const Value both = PairDecoder(k, low, high).decode(weights, 0).bitcast({DType::u32});
  const auto without = [&](const Point& point, Value word, double rest) {
    return select(k.all(point.conditions), word, word & rest);
  };
  return without(high, without(low, both, 0xffff0000), 0xffff);
}

}  // namespace pumice::kernels
