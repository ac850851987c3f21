// Element types.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <type_traits>

#pragma GCC visibility push(default)
namespace pumice {

enum class DType : uint8_t {
  boolean,
  i8,
  i16,
  i32,
  i64,
  u8,
  u16,
  u32,
  u64,
  f16,
  bf16,
  f32,
  f64,
  // The narrow types of quantized models. In an Array each element has the low bits of a byte.
  i2,
  i4,
  u2,
  u4,
  f4e2m1,
  f6e2m3,
  f6e3m2,
  f8e4m3,
  f8e4m3fnuz,
  f8e5m2,
  f8e5m2fnuz,
  f8e8m0,
};

/// Bytes per element.
size_t size_of(DType dtype);

/// The name that NumPy or ml_dtypes has for the type, such as "float32".
std::string to_string(DType dtype);

/// The inverse of to_string. Throws InputError for any other name.
DType parse_dtype(std::string_view name);

/// The DType of an arithmetic C++ type.
template <class T>
requires std::is_arithmetic_v<T> &&(sizeof(T) <= 8) constexpr DType dtype_of() {
  if constexpr (std::is_same_v<T, bool>) {
    return DType::boolean;
  } else if constexpr (std::is_floating_point_v<T>) {
    return sizeof(T) == 4 ? DType::f32 : DType::f64;
  } else {
    const auto narrowest = static_cast<int>(std::is_signed_v<T> ? DType::i8 : DType::u8);
    return static_cast<DType>(narrowest + (sizeof(T) > 1) + (sizeof(T) > 2) + (sizeof(T) > 4));
  }
}

}  // namespace pumice
#pragma GCC visibility pop
