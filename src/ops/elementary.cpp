#include "ops/elementary.h"

#include <cmath>
#include <limits>
#include <numbers>

namespace pumice::ops {
namespace {

using std::numbers::ln2, std::numbers::pi, std::numbers::sqrt2;

/// From here on, adding 1 to a square changes nothing, even in fp64.
constexpr double huge = 0x1p28;

/// The sum of `coefficient(k) * x^k`, over `terms` terms for fp32 and enough more for fp64.
Expr series(const Expr& x, int terms, double (*coefficient)(int k)) {
  const int last = x.dtype() == DType::f64 ? terms * 9 / 4 : terms - 1;
  Expr sum = coefficient(last);
  for (int k = last - 1; k >= 0; --k) sum = sum * x + coefficient(k);
  return sum;
}

double odd_reciprocal(int k) { return 1.0 / (2 * k + 1); }

/// An odd function of `x`, from its value at the magnitude. Zeros and NaN pass through.
Expr odd(const Expr& x, const Expr& at_magnitude) {
  return select(x > 0, at_magnitude, select(x < 0, -at_magnitude, x));
}

/// e^x / 2, which is finite for a while after e^x is not.
Expr half_of_exp(const Expr& x) {
  const Expr root = exp(0.5 * x);
  // The `min` changes nothing, but keeps a driver from squaring the root before it halves.
  return root * min(0.5 * root, root);
}

}  // namespace

// Drivers may simplify (1 + x) - 1 to x, so the usual correction cannot stand in for the series.
Expr log1p(const Expr& x) {
  const Expr scale = 1 / (2 + x);
  const Expr s = x * scale;
  return select(abs(x) < 0.5, x * (2 * scale * series(s * s, 8, odd_reciprocal)), log(1 + x));
}

Expr expm1(const Expr& x) {
  const Expr near_zero = x * series(x, 8, [](int k) { return 1 / std::tgamma(k + 2); });
  return select(abs(x) < 0.5, near_zero, exp(x) - 1);
}

Expr atan(const Expr& x) {
  // Two identities bring the argument within tan(pi / 8) of zero.
  const Expr is_steep = abs(x) > 1;
  const Expr slope = select(is_steep, 1 / abs(x), abs(x));
  const Expr is_turned = slope > sqrt2 - 1;
  const Expr t = select(is_turned, (slope - 1) / (slope + 1), slope);
  const Expr rest = t * series(-(t * t), 9, odd_reciprocal);
  const Expr angle = select(is_turned, rest + pi / 4, rest);
  return odd(x, select(is_steep, pi / 2 - angle, angle));
}

Expr asin(const Expr& x) { return atan(x / sqrt((1 - x) * (1 + x))); }
Expr acos(const Expr& x) { return 2 * atan(sqrt((1 - x) / (1 + x))); }

Expr sinh(const Expr& x) {
  const Expr even = series(x * x, 6, [](int k) { return 1 / std::tgamma(2 * k + 2); });
  return select(abs(x) < 1, x * even, odd(x, half_of_exp(abs(x)) - 0.5 * exp(-abs(x))));
}

Expr cosh(const Expr& x) { return half_of_exp(abs(x)) + 0.5 * exp(-abs(x)); }

Expr asinh(const Expr& x) {
  const Expr a = abs(x);
  return odd(x, select(a < huge, log1p(a + a * a / (1 + sqrt(1 + a * a))), log(a) + ln2));
}

Expr acosh(const Expr& x) {
  const Expr t = x - 1;
  const Expr defined = select(x < huge, log1p(t + sqrt(t * (x + 1))), log(x) + ln2);
  return select(x < 1, std::numeric_limits<double>::quiet_NaN(), defined);
}

Expr atanh(const Expr& x) { return odd(x, 0.5 * log1p(2 * abs(x) / (1 - abs(x)))); }

Expr is_finite(const Expr& x) { return abs(x) < std::numeric_limits<double>::infinity(); }

Expr magnitude_power(const Expr& x, int64_t p) { return pow(abs(x), static_cast<double>(p)); }

Expr root(const Expr& x, int64_t p) {
  return p == 2 ? sqrt(x) : pow(x, 1 / static_cast<double>(p));
}

Expr to_real(const Expr& x) { return is_float(x.dtype()) ? widen(x) : x.cast(DType::f32); }

Expr from_real(const Expr& x, DType dtype) {
  if (is_float(dtype)) return x.cast(dtype);
  return select(abs(x - round(x)) <= abs(x) * 0x1p-20, round(x), x).cast(dtype);
}

}  // namespace pumice::ops
