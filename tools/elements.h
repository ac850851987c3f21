// An array's elements as doubles, whatever their type.
#pragma once

#include "pumice/array.h"

namespace pumice::cli {

inline bool is_half(DType dtype) { return dtype == DType::f16 || dtype == DType::bf16; }

inline bool is_float(DType dtype) {
  return is_half(dtype) || dtype == DType::f32 || dtype == DType::f64;
}

/// Such as int4 and the 8-bit floats. Their elements are read and written as codes.
inline bool is_narrow(DType dtype) { return dtype > DType::f64; }

double element(const Array& array, int64_t index);

/// `value` must lie in the type's range. It is cut to fit the type's precision.
void set_element(Array& array, int64_t index, double value);

}  // namespace pumice::cli
