#include "base/scalar.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>

#include "base/narrow.h"
#include "base/text.h"

namespace pumice {
namespace {

static_assert(std::endian::native == std::endian::little, "files and devices are little-endian");

constexpr double infinity = std::numeric_limits<double>::infinity();

/// A 16-bit IEEE-style format: a sign, an exponent, and `mantissa` bits.
struct HalfFormat {
  int mantissa;

  int bias() const { return (1 << (14 - mantissa)) - 1; }
  int infinity_bits() const { return (2 * bias() + 1) << mantissa; }

  uint64_t encode(double value) const {
    const int sign = std::signbit(value) ? 0x8000 : 0;
    if (std::isnan(value)) return infinity_bits() | 1 << (mantissa - 1);
    if (std::isinf(value)) return sign | infinity_bits();
    // Subnormals share the lowest exponent. Rounding up carries into the exponent by itself.
    const int exponent = std::clamp(std::ilogb(value), 1 - bias(), bias() + 1);
    const double steps = std::nearbyint(std::ldexp(std::abs(value), mantissa - exponent));
    const double bits = std::ldexp(exponent + bias() - 1, mantissa) + steps;
    return sign | static_cast<int>(std::min<double>(bits, infinity_bits()));
  }

  double decode(uint64_t bits) const {
    const int magnitude = static_cast<int>(bits & 0x7fffU);
    const double sign = (bits & 0x8000U) != 0 ? -1 : 1;
    if (magnitude > infinity_bits()) return std::numeric_limits<double>::quiet_NaN();
    if (magnitude == infinity_bits()) return sign * infinity;
    const int field = std::max(magnitude >> mantissa, 1);
    return sign * std::ldexp(magnitude - ((field - 1) << mantissa), field - bias() - mantissa);
  }
};

constexpr HalfFormat binary16{10};
constexpr HalfFormat brain16{7};

int64_t truncate(double value) {
  if (value >= 0x1p63 && value < 0x1p64) return static_cast<int64_t>(static_cast<uint64_t>(value));
  return std::abs(value) < 0x1p63 ? static_cast<int64_t>(value) : INT64_MIN;
}

}  // namespace

uint64_t encode(Scalar value, DType dtype) {
  switch (dtype) {
    case DType::f16: return binary16.encode(value.real());
    case DType::bf16: return brain16.encode(value.real());
    case DType::f32: return std::bit_cast<uint32_t>(static_cast<float>(value.real()));
    default: return static_cast<uint64_t>(value.integer()) & UINT64_MAX >> (64 - bits_of(dtype));
  }
}

Scalar decode(uint64_t bits, DType dtype) {
  switch (dtype) {
    case DType::boolean: return Scalar::from_integer(bits != 0 ? 1 : 0);
    case DType::i8: return Scalar::from_integer(static_cast<int8_t>(bits));
    case DType::i16: return Scalar::from_integer(static_cast<int16_t>(bits));
    case DType::i32: return Scalar::from_integer(static_cast<int32_t>(bits));
    case DType::f16: return Scalar::from_real(binary16.decode(bits));
    case DType::bf16: return Scalar::from_real(brain16.decode(bits));
    case DType::f32: return Scalar::from_real(std::bit_cast<float>(static_cast<uint32_t>(bits)));
    default: return Scalar::from_integer(static_cast<int64_t>(bits));
  }
}

Scalar convert(Scalar value, DType from, DType to) {
  if (is_narrow(from) && from != to) {
    return convert(Scalar::from_real(narrow_format(from).decode(value.integer())), DType::f64, to);
  }
  if (is_narrow(to) && from != to) {
    return Scalar::from_integer(narrow_format(to).encode(convert(value, from, DType::f64).real()));
  }
  if (to == DType::boolean) {
    const bool is_zero = is_float(from) ? value.real() == 0 : value.integer() == 0;
    return Scalar::from_integer(is_zero ? 0 : 1);
  }
  if (is_float(from) && !is_float(to)) value = Scalar::from_integer(truncate(value.real()));
  if (!is_float(from) && is_float(to)) {
    value = Scalar::from_real(from == DType::u64
                                  ? static_cast<double>(static_cast<uint64_t>(value.integer()))
                                  : static_cast<double>(value.integer()));
  }
  return decode(encode(value, to), to);
}

Scalar lowest(DType dtype) {
  if (is_float(dtype)) return Scalar::from_real(-infinity);
  return Scalar::from_integer(is_signed(dtype) ? ~highest(dtype).integer() : 0);
}

Scalar highest(DType dtype) {
  if (is_float(dtype)) return Scalar::from_real(infinity);
  return decode(UINT64_MAX >> (64 - bits_of(dtype) + (is_signed(dtype) ? 1 : 0)), dtype);
}

Scalar read_element(const Array& array, int64_t index) {
  const size_t bytes = size_of(array.dtype());
  uint64_t bits = 0;
  std::memcpy(&bits, array.data() + index * bytes, bytes);
  return decode(bits, array.dtype());
}

void write_element(Array& array, int64_t index, Scalar value) {
  const size_t bytes = size_of(array.dtype());
  const uint64_t bits = encode(value, array.dtype());
  std::memcpy(array.mutable_data() + index * bytes, &bits, bytes);
}

std::string to_string(Scalar value, DType dtype) {
  if (is_narrow(dtype)) return to_text(convert(value, dtype, DType::f64).real());
  if (dtype == DType::boolean) return value.integer() != 0 ? "true" : "false";
  if (dtype == DType::u64) return to_text(static_cast<uint64_t>(value.integer()));
  return is_float(dtype) ? to_text(value.real()) : to_text(value.integer());
}

}  // namespace pumice
