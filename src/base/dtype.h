// Questions about element types.
#pragma once

#include "pumice/dtype.h"

namespace pumice {

/// Narrow types are only moved and converted, so they count as neither floats nor integers.
constexpr bool is_narrow(DType dtype) { return dtype >= DType::i2; }
constexpr bool is_float(DType dtype) { return dtype >= DType::f16 && dtype <= DType::f64; }
constexpr bool is_signed(DType dtype) { return dtype >= DType::i8 && dtype <= DType::i64; }
constexpr bool is_unsigned(DType dtype) { return dtype >= DType::u8 && dtype <= DType::u64; }
constexpr bool is_integer(DType dtype) { return is_signed(dtype) || is_unsigned(dtype); }

inline int bits_of(DType dtype) { return 8 * static_cast<int>(size_of(dtype)); }

/// The type that arithmetic on `dtype` is carried out in: never narrower than 32 bits.
inline DType widened(DType dtype) {
  if (dtype == DType::boolean || size_of(dtype) >= 4) return dtype;
  if (is_float(dtype)) return DType::f32;
  return is_signed(dtype) ? DType::i32 : DType::u32;
}

}  // namespace pumice
