#include "elements.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>

namespace pumice::cli {
namespace {

struct Float16 {
  Float16() = default;
  explicit Float16(double value) {
    // Subnormals share the lowest exponent. A normal number's leading 1 carries into the exponent.
    const int exponent = std::max(std::ilogb(value), -14);
    const auto significand = static_cast<int>(std::ldexp(std::abs(value), 10 - exponent));
    bits = static_cast<uint16_t>((value < 0 ? 0x8000 : 0) + ((exponent + 14) << 10) + significand);
  }

  explicit operator double() const {
    const double sign = (bits & 0x8000) != 0 ? -1 : 1;
    const int exponent = (bits >> 10) & 31;
    const int fraction = bits & 1023;
    if (exponent == 0) return sign * std::ldexp(fraction, -24);
    if (exponent < 31) return sign * std::ldexp(1024 + fraction, exponent - 25);
    return fraction == 0 ? sign * std::numeric_limits<double>::infinity() : std::nan("");
  }

  uint16_t bits;
};

/// The upper half of a float.
struct BFloat16 {
  BFloat16() = default;
  explicit BFloat16(double value)
      : bits(static_cast<uint16_t>(std::bit_cast<uint32_t>(static_cast<float>(value)) >> 16)) {}

  explicit operator double() const { return std::bit_cast<float>(uint32_t{bits} << 16); }

  uint16_t bits;
};

/// Calls `use` with a zero of the C++ type that stores `dtype`.
template <class Use>
void with_type(DType dtype, const Use& use) {
  switch (dtype) {
    case DType::u16: return use(uint16_t{});
    case DType::u32: return use(uint32_t{});
    case DType::u64: return use(uint64_t{});
    case DType::i8: return use(int8_t{});
    case DType::i16: return use(int16_t{});
    case DType::i32: return use(int32_t{});
    case DType::i64: return use(int64_t{});
    case DType::f16: return use(Float16{});
    case DType::bf16: return use(BFloat16{});
    case DType::f32: return use(float{});
    case DType::f64: return use(double{});
    default: return use(uint8_t{});  // A narrow type gives its code.
  }
}

}  // namespace

double element(const Array& array, int64_t index) {
  double value = 0;
  with_type(array.dtype(), [&](auto stored) {
    std::memcpy(&stored, array.data() + (index * sizeof(stored)), sizeof(stored));
    value = static_cast<double>(stored);
  });
  return value;
}

void set_element(Array& array, int64_t index, double value) {
  with_type(array.dtype(), [&]<class T>(T stored) {
    stored = static_cast<T>(value);
    std::memcpy(array.mutable_data() + (index * sizeof(stored)), &stored, sizeof(stored));
  });
}

}  // namespace pumice::cli
