#include "base/narrow.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

namespace pumice {

const NarrowFormat& narrow_format(DType dtype) {
  using enum NarrowFormat::Kind;
  // In the order of DType.
  static constexpr auto formats = std::to_array<NarrowFormat>({
      {integer, 2, true, 1},
      {integer, 4, true, 7},
      {integer, 2, false, 3},
      {integer, 4, false, 15},
      {finite, 4, true, 0x07, 1, 1},
      {finite, 6, true, 0x1f, 3, 1},
      {finite, 6, true, 0x1f, 2, 3},
      {top_nan, 8, true, 0x7e, 3, 7},
      {zero_nan, 8, true, 0x7f, 3, 8},
      {ieee, 8, true, 0x7b, 2, 15},
      {zero_nan, 8, true, 0x7f, 2, 16},
      {power, 8, false, 0xfe, 0, 127},
  });
  return formats.at(static_cast<size_t>(dtype) - static_cast<size_t>(DType::i2));
}

double NarrowFormat::decode(int64_t code) const {
  const int magnitude = static_cast<int>(code & mask() & ~sign_bit());
  const bool is_negative = (code & sign_bit()) != 0;
  if (kind == Kind::integer) return is_negative ? magnitude - sign_bit() : magnitude;

  const double sign = is_negative ? -1 : 1;
  if (kind == Kind::ieee && magnitude == overflow()) {
    return sign * std::numeric_limits<double>::infinity();
  }
  if (magnitude > largest || (kind == Kind::zero_nan && code == nan())) {
    return std::numeric_limits<double>::quiet_NaN();
  }
  if (kind == Kind::power) return std::ldexp(1.0, magnitude - bias);
  const int field = std::max(magnitude >> mantissa, 1);
  return sign * std::ldexp(magnitude - ((field - 1) << mantissa), field - bias - mantissa);
}

int64_t NarrowFormat::encode(double value) const {
  if (kind == Kind::integer) {
    return std::abs(value) < 0x1p63 ? static_cast<int64_t>(value) & mask() : 0;
  }
  if (std::isnan(value)) return nan();
  if (kind == Kind::power) return std::clamp(std::ilogb(value), -bias, bias + 1) + bias;

  // Subnormals share the lowest exponent. Rounding up carries into the exponent by itself.
  const int exponent = std::clamp(std::ilogb(value), 1 - bias, bias + 2);
  const double steps = std::nearbyint(std::ldexp(std::abs(value), mantissa - exponent));
  const auto magnitude = static_cast<int64_t>(
      std::min<double>(std::ldexp(exponent + bias - 1, mantissa) + steps, overflow()));
  const bool is_negative = std::signbit(value) && (kind != Kind::zero_nan || magnitude != 0);
  return magnitude | (is_negative ? sign_bit() : 0);
}

}  // namespace pumice
