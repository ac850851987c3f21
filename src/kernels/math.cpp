#include "kernels/math.h"

#include <cmath>
#include <initializer_list>
#include <numbers>

#include "base/narrow.h"
#include "kernels/bounds.h"
#include "kernels/doubles.h"
#include "kernels/narrow.h"
#include "kernels/remainders.h"
#include "kir/bits.h"
#include "kir/rounding.h"

namespace pumice::kernels {
namespace {

using kir::apply;
using kir::Value;
using kir::Values;

bool is_double(Value x) { return x.dtype() == DType::f64; }
Value floor(Value x) { return apply(ScalarOp::floor, {x}); }
Value is_nan(Value x) { return apply(ScalarOp::is_nan, {x}); }
Value with_sign_of(Value magnitude, Value x) { return select(x < 0, -magnitude, magnitude); }

/// SwiftShader's clamps its argument, and so makes infinity of NaN.
Value exp(Value x) {
  if (is_double(x)) return doubles::exp(x);
  const Value y = apply(ScalarOp::exp, {x});
  return x.builder().dialect().strict_floats ? y : select(is_nan(x), x, y);
}

/// Coefficients from the highest power down.
Value polynomial(Value x, std::initializer_list<double> coefficients) {
  Value sum = x.like(*coefficients.begin());
  for (const double c : std::span(coefficients).subspan(1)) sum = fma(sum, x, x.like(c));
  return sum;
}

/// Abramowitz and Stegun 7.1.26, within 1.5e-7; near 0, where that is a large part, the series.
Value erf(Value x) {
  const Value t = x.like(1) / polynomial(abs(x), {0.3275911, 1});
  const Value tail =
      polynomial(t, {1.061405429, -1.453152027, 1.421413741, -0.284496736, 0.254829592}) * t;
  const Value far = with_sign_of(fma(-tail, exp(-(x * x)), x.like(1)), x);
  constexpr double slope = 2 * std::numbers::inv_sqrtpi;
  return select(abs(x) < 0.125, x * polynomial(x * x, {slope / 10, -slope / 3, slope}), far);
}

/// From exp: some drivers' own tanh gives NaN for large arguments.
Value tanh(Value x) {
  const Value decay = exp(abs(x) * -2);
  const Value far = with_sign_of((x.like(1) - decay) / (decay + 1), x);
  return select(abs(x) < 0.125, x * polynomial(x * x, {-17.0 / 315, 2.0 / 15, -1.0 / 3, 1}), far);
}

/// A driver's log is undefined from 0 down, and only promises an absolute error near 1.
Value log(Value x) {
  const Value d = x - 1;
  const Value near_one = d * polynomial(d, {0.2, -0.25, 1.0 / 3, -0.5, 1});
  const Value positive = is_double(x)
                             ? doubles::log(x)
                             : select(abs(d) < 0.03125, near_one, apply(ScalarOp::log, {x}));
  return select(x.like(0) < x, positive, select(equal(x, 0), x.like(-INFINITY), x.like(NAN)));
}

/// A driver's pow is undefined for a negative base, and for a zero one.
Value pow(Value x, Value y) {
  const Value magnitude = select(equal(abs(x), 1), x.like(1), exp(y * log(abs(x))));
  const Value is_odd = !equal(floor(y * 0.5), y * 0.5);
  const Value fractional = select(equal(x, -INFINITY) | equal(x, 0), magnitude, x.like(NAN));
  const Value negative =
      select(equal(floor(y), y), select(is_odd, -magnitude, magnitude), fractional);
  const Value has_sign = (x < 0) | (x.like(1) / x < 0);
  return select(equal(y, 0) | equal(x, 1), x.like(1), select(has_sign, negative, magnitude));
}

/// An angle, as a number of quarter turns and a rest of at most half of one.
struct Reduced {
  Value quarters;
  Value rest;
};

Reduced reduce_angle(Value x) {
  const Value turns = apply(ScalarOp::round, {x * (2 / std::numbers::pi)});
  // pi / 2 in parts of few bits, whose products with up to 2^15 turns are exact.
  Value r = x;
  for (const double part :
       {1.5703125, 4.8351287841796875e-4, 3.13855707645416259765625e-7, 6.077100628276710381e-11}) {
    r = ordered_fma(turns, x.like(-part), r);
  }
  const kir::Variable quarters(turns.cast(DType::i32));
  const kir::Variable rest(r);
  x.builder().when((x.like(0x1p15) < abs(x)) & (abs(x) < INFINITY), [&] {
    const Value phase = with_sign_of(phase_of(abs(x)).cast(DType::i32), x);
    quarters.set((phase + 0x1p29) >> 30);
    rest.set((phase << 2).cast(DType::f32) * (std::numbers::pi * 0x1p-33));
  });
  return {quarters.get(), rest.get()};
}

/// A driver only promises 2^-11 within a half turn, so reduce to a quarter turn and use the series.
/// `quarters` is added to the angle: 1 makes a cosine.
Value sine(Value x, int quarters) {
  const auto [turned, r] = reduce_angle(x);
  const Value sin = r * polynomial(r * r, {1.0 / 362880, -1.0 / 5040, 1.0 / 120, -1.0 / 6, 1});
  const Value cos = polynomial(r * r, {1.0 / 40320, -1.0 / 720, 1.0 / 24, -0.5, 1});
  const Value quadrant = turned + quarters;
  const Value magnitude = select(equal(quadrant & 1, 0), sin, cos);
  return select(equal(quadrant & 2, 0), magnitude, -magnitude);
}

/// Passes NaN on, which the built-in functions do not.
Value extreme(ScalarOp op, Value a, Value b) {
  const Value takes_b = op == ScalarOp::max ? a < b : b < a;
  const bool b_is_number = b.is_constant() && !std::isnan(b.scalar().real());
  return select(b_is_number ? takes_b : takes_b | is_nan(b), b, a);
}

/// The float with the high half of the significand of `x`. Products of such halves are exact.
Value high_half(Value x) { return (x.bitcast({DType::i32}) & -4096).bitcast({DType::f32}); }

/// A driver's quotient may be 2.5 steps off, which shows when it is rounded to an integer or is
/// one. One correction by the exact remainder mends that, whether or not the device fuses its fma.
/// Reciprocals are left alone: they are in every softmax, sigmoid and norm, where speed counts.
Value divide(Value a, Value b) {
  if (is_double(a) || a.place() == a.like(1).place()) return a / b;
  // Drivers multiply by the reciprocal, which beyond this is subnormal and so may be 0.
  const Value scale = select(abs(b) < 0x1p126, b.like(1), b.like(0.25));
  a = a * scale;
  b = b * scale;
  const Value q = a / b;
  Value rest = a;
  for (const Value q_part : {high_half(q), q - high_half(q)}) {
    for (const Value b_part : {high_half(b), b - high_half(b)})
      rest = ordered_fma(-q_part, b_part, rest);
  }
  const Value correction = rest / b;
  // Fails for zeros, infinities and NaN, which are right as they are.
  return select(abs(correction) < abs(q) * 0x1p-20, q + correction, q);
}

Value compute_float(ScalarOp op, const Values& operands) {
  const Value x = operands.front();
  const Value y = operands.back();
  switch (op) {
    case ScalarOp::div: return divide(x, y);
    case ScalarOp::rem: return float_remainder(x, y);
    case ScalarOp::min:
    case ScalarOp::max: return extreme(op, x, y);
    case ScalarOp::pow: return pow(x, y);
    case ScalarOp::exp: return exp(x);
    case ScalarOp::log: return log(x);
    case ScalarOp::sin: return is_double(x) ? doubles::sine(x, 0) : sine(x, 0);
    case ScalarOp::cos: return is_double(x) ? doubles::sine(x, 1) : sine(x, 1);
    case ScalarOp::tanh: return is_double(x) ? doubles::tanh(x) : tanh(x);
    case ScalarOp::erf: return is_double(x) ? doubles::erf(x) : erf(x);
    default: return apply(op, operands);
  }
}

/// On magnitudes, because signed division can trap or overflow.
Value divide_integers(ScalarOp op, Value a, Value b) {
  const DType bits = bits_of(a.dtype()) == 64 ? DType::u64 : DType::u32;
  const Value by_zero = equal(b, 0);
  const Value divisor = abs(select(by_zero, b.like(1), b)).cast(bits);
  const Value magnitude = apply(op, {abs(a).cast(bits), divisor}).cast(a.dtype());
  const Value sign = op == ScalarOp::rem ? a : apply(ScalarOp::bit_xor, {a, b});
  return select(by_zero, a.like(0), with_sign_of(magnitude, sign));
}

Value compute_integer(ScalarOp op, DType dtype, const Values& x) {
  if (op == ScalarOp::div || op == ScalarOp::rem) return divide_integers(op, x[0], x[1]);
  if (op != ScalarOp::shift_left && op != ScalarOp::shift_right) return apply(op, x);
  const Value count = x[1];
  if (count.is_constant() && count.scalar().integer() >= 0 &&
      count.scalar().integer() < bits_of(dtype)) {
    return apply(op, x);
  }
  return select((count < bits_of(dtype)) & !(count < 0), apply(op, x), x[0].like(0));
}

/// `value` as the narrow type `dtype` would hold it.
Value narrow(Value value, DType dtype) {
  if (dtype == DType::f16) return kir::nearest_half(value);
  return widened(dtype) == dtype ? value : from_bits(to_bits(value, dtype), dtype);
}

}  // namespace

Value compute(ScalarOp op, DType dtype, const Values& operands) {
  if (op == ScalarOp::select || dtype == DType::boolean) return apply(op, operands);
  if (is_float(dtype)) return compute_float(op, operands);
  const Value result = compute_integer(op, dtype, operands);
  return info(op).yields_bool ? result : narrow(result, dtype);
}

Value convert(Value value, DType from, DType to) {
  kir::Builder& k = value.builder();
  if (is_narrow(from)) {
    const Value real = decode_narrow(value, from);
    return is_narrow_integer(from) && !is_float(to) ? convert(real.cast(DType::i32), DType::i32, to)
                                                    : convert(real, DType::f32, to);
  }
  if (is_narrow(to))
    return encode_narrow(from == DType::boolean ? convert(value, from, DType::f32) : value, to);
  if (to == DType::boolean) return !equal(value, 0);
  if (from == DType::boolean)
    return select(value, k.number(1, widened(to)), k.number(0, widened(to)));
  // SwiftShader rounds twice from 2^31 on. Each half is exact, so only their sum rounds.
  if (from == DType::u32 && widened(to) == DType::f32) {
    const Value high = (value >> 16).cast(DType::f32);
    return narrow(fma(high, high.like(0x1p16), (value & 0xffff).cast(DType::f32)), to);
  }
  // A negative float wraps into a narrow unsigned type, as it does on CPUs.
  if (is_float(from) && is_unsigned(to) && size_of(to) < 4) value = value.cast(DType::i32);
  return narrow(value.cast(widened(to)), to);
}

}  // namespace pumice::kernels
