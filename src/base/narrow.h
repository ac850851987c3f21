// The narrow types. A Scalar or a register holds such an element as its code: the bits as stored.
#pragma once

#include <cstdint>

#include "base/dtype.h"

namespace pumice {

struct NarrowFormat {
  enum class Kind : uint8_t {
    integer,
    finite,    ///< A float with neither infinity nor NaN.
    top_nan,   ///< The magnitude after the largest is NaN.
    ieee,      ///< That one is infinity, and the rest are NaN.
    zero_nan,  ///< What would be -0 is NaN.
    power,     ///< An exponent alone, or NaN.
  };

  Kind kind;
  int bits;
  bool has_sign;
  int largest;  ///< The code of the greatest finite value.
  int mantissa = 0;
  int bias = 0;

  int mask() const { return (1 << bits) - 1; }
  int sign_bit() const { return has_sign ? 1 << (bits - 1) : 0; }
  /// The codes that a magnitude beyond the largest and a NaN become.
  int overflow() const { return kind == Kind::finite ? largest : largest + 1; }
  int nan() const { return largest + (kind == Kind::ieee ? 3 : 1); }

  double decode(int64_t code) const;
  /// Integers truncate and wrap, powers round down, and other floats round to nearest even.
  int64_t encode(double value) const;
};

const NarrowFormat& narrow_format(DType dtype);

inline bool is_narrow_integer(DType dtype) { return dtype >= DType::i2 && dtype <= DType::u4; }

/// The types that quantized weights are packed from, and the bits that one takes then.
inline bool is_small_integer(DType dtype) {
  return dtype == DType::i8 || dtype == DType::u8 || is_narrow_integer(dtype);
}
inline int code_bits(DType dtype) {
  return is_narrow(dtype) ? narrow_format(dtype).bits : bits_of(dtype);
}

}  // namespace pumice
