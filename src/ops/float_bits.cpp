#include "ops/float_bits.h"

#include <cmath>
#include <limits>

#include "ops/elementary.h"

namespace pumice::ops {
namespace {

/// The widths of a float's fields.
struct Format {
  explicit Format(DType dtype)
      : exponent(dtype == DType::f16   ? 5
                 : dtype == DType::f64 ? 11
                                       : 8),
        mantissa(bits_of(dtype) - 1 - exponent),
        bias((1 << (exponent - 1)) - 1) {}

  int exponent;
  int mantissa;
  int bias;
};

Expr power_of_two(int exponent, DType dtype) {
  return Expr::number(std::ldexp(1.0, exponent), dtype);
}

}  // namespace

DType unsigned_like(DType dtype) {
  switch (size_of(dtype)) {
    case 1: return DType::u8;
    case 2: return DType::u16;
    case 4: return DType::u32;
    default: return DType::u64;
  }
}

Expr low_bits(const Expr& x, int count) {
  const auto mask = static_cast<int64_t>(UINT64_MAX >> (64 - count));
  return x & Expr::literal(Scalar::from_integer(mask), DType::u64).cast(x.dtype());
}

Expr float_from_bits(const Expr& bits, DType dtype) {
  const Format format(dtype);
  const DType real = widened(dtype);
  const Expr field = low_bits(shift_right(bits, format.mantissa), format.exponent).cast(DType::i32);
  const Expr fraction =
      low_bits(bits, format.mantissa).cast(real) * power_of_two(-format.mantissa, real);
  const Expr exponent = max(field, 1) - format.bias;

  Expr magnitude = select(field > 0, fraction + 1, fraction);
  for (int step = 1; step <= format.bias; step *= 2) {
    const Expr factor = select(exponent < 0, power_of_two(-step, real), power_of_two(step, real));
    magnitude = magnitude * select((abs(exponent) & step) > 0, factor, 1);
  }
  const Expr special =
      select(fraction > 0, Expr::number(std::numeric_limits<double>::quiet_NaN(), real),
             std::numeric_limits<double>::infinity());
  magnitude = select(exponent > format.bias, special, magnitude);
  return select(shift_right(bits, bits_of(dtype) - 1) > 0, -magnitude, magnitude);
}

Expr bits_of_float(const Expr& x) {
  const Format format(x.dtype());
  const DType real = widened(x.dtype());
  const DType word = unsigned_like(real);
  // A binary search for the exponent, which leaves the significand below 2.
  Expr significand = abs(widen(x));
  Expr field = Expr::number(format.bias, DType::i32);
  for (int step = (format.bias + 1) / 2; step > 0; step /= 2) {
    const Expr is_large = significand >= power_of_two(step, real);
    const Expr is_small = (significand < power_of_two(1 - step, real)) & (field > step);
    significand = significand * select(is_large, power_of_two(-step, real),
                                       select(is_small, power_of_two(step, real), 1));
    field = field + (is_large.cast(DType::i32) - is_small.cast(DType::i32)) * step;
  }
  // The significand's leading 1, which a subnormal lacks, carries into the field.
  const Expr finite = shift_left((field - 1).cast(word), format.mantissa) +
                      (significand * power_of_two(format.mantissa, real)).cast(word);
  const Expr special =
      shift_left(is_nan(x).cast(word) + (4 * format.bias + 2), format.mantissa - 1);
  const Expr is_negative = (widen(x) < 0) | (1 / widen(x) < 0);
  return select(is_finite(widen(x)), finite, special) |
         shift_left(is_negative.cast(word), bits_of(x.dtype()) - 1);
}

}  // namespace pumice::ops
