#include "kernels/doubles.h"

#include <cmath>
#include <functional>
#include <numbers>

#include "kernels/bounds.h"

namespace pumice::kernels::doubles {
namespace {

using kir::apply;
using kir::Value;

/// Of the high word, which is all that these functions change.
constexpr int high_mantissa = 20;
constexpr int bias = 1023;
/// ln 2 in two parts. The first has few bits, so that its product with an exponent is exact.
constexpr double ln2_high = 6.93147180369123816490e-01;
constexpr double ln2_low = 1.90821492927058770002e-10;

Value round(Value x) { return apply(ScalarOp::round, {x}); }

/// Keeps NaN.
Value within(Value x, double limit) {
  return select(x < -limit, x.like(-limit), select(x.like(limit) < x, x.like(limit), x));
}

/// 1 + x / d(1) + x^2 / (d(1) d(2)) + ..., up to x^last.
Value series(Value x, int last, const std::function<double(double)>& d) {
  Value sum = x.like(1);
  for (int k = last; k > 0; --k) sum = fma(sum, x * (1 / d(k)), x.like(1));
  return sum;
}

Value power_of_two(Value exponent) {
  const Value high = (exponent + bias) << high_mantissa;
  return kir::vector({high.like(0), high}).bitcast({DType::f64});
}

}  // namespace

Value exp(Value x) {
  x = within(x, 750);
  const Value doublings = round(x * std::numbers::log2e);
  const Value rest =
      ordered_fma(doublings, x.like(-ln2_low), ordered_fma(doublings, x.like(-ln2_high), x));
  // In two steps, since neither a subnormal result nor the largest has its power of two.
  const Value exponent = doublings.cast(DType::i32);
  const Value half = series(rest, 13, [](double k) { return k; }) * power_of_two(exponent >> 1);
  return ordered_fma(half, power_of_two(exponent - (exponent >> 1)), x.like(0));
}

Value log(Value x) {
  const Value is_tiny = x < 0x1p-1000;
  const Value normal = select(is_tiny, x * 0x1p64, x);
  // The exponent that leaves a factor between the square roots of 1/2 and 2.
  const Value words = normal.bitcast({DType::i32, 2});
  const Value exponent = (words[1] - 0x3fe6a09e) >> high_mantissa;
  const Value factor =
      kir::vector({words[0], words[1] - (exponent << high_mantissa)}).bitcast({DType::f64});
  const Value s = (factor - 1) / (factor + 1);
  const Value rest = s * 2 * series(s * s, 10, [](double k) { return (2 * k + 1) / (2 * k - 1); });
  const Value doublings = select(is_tiny, exponent - 64, exponent).cast(DType::f64);
  return select(x < INFINITY,
                fma(doublings, x.like(ln2_high), fma(doublings, x.like(ln2_low), rest)), x);
}

Value sine(Value x, int quarters) {
  const Value turns = round(x * (2 / std::numbers::pi));
  Value r = x;
  for (const double part :
       {1.57079632673412561417e+00, 6.07710050630396597660e-11, 2.02226624879595063154e-21}) {
    r = ordered_fma(turns, x.like(-part), r);
  }
  const Value sin = r * series(r * r, 8, [](double k) { return -2 * k * (2 * k + 1); });
  const Value cos = series(r * r, 8, [](double k) { return -2 * k * (2 * k - 1); });
  const Value quadrant = (turns - round(turns * 0.25) * 4).cast(DType::i32) + quarters;
  const Value magnitude = select(equal(quadrant & 1, 0), sin, cos);
  return select(equal(quadrant & 2, 0), magnitude, -magnitude);
}

Value tanh(Value x) {
  const Value twice = within(x, 20) * 2;
  const Value near_zero = twice * series(twice, 14, [](double k) { return k + 1; });
  const Value growth = select(abs(twice) < 0.5, near_zero, exp(twice) - 1);
  return growth / (growth + 2);
}

/// Abramowitz and Stegun 7.1.6, whose terms are all positive. From 6 on the result rounds to 1.
Value erf(Value x) {
  const Value sum = series(x * x, 100, [](double k) { return k + 0.5; });
  const Value inner = x * (2 * std::numbers::inv_sqrtpi) * exp(-(x * x)) * sum;
  return within(select(x.like(6) <= abs(x), x, inner), 1);
}

}  // namespace pumice::kernels::doubles
