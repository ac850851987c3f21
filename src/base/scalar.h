// One element of any type on the host, and its bytes in memory.
#pragma once

#include <bit>
#include <cstdint>

#include "base/dtype.h"
#include "pumice/array.h"

namespace pumice {

/// A float of any width as a double; an integer or a bool as 64 bits. Which of the two it holds
/// follows from a DType that is kept beside it.
class Scalar {
 public:
  static Scalar from_real(double value) { return from_integer(std::bit_cast<int64_t>(value)); }
  static Scalar from_integer(int64_t value) {
    Scalar scalar;
    scalar.bits_ = value;
    return scalar;
  }

  double real() const { return std::bit_cast<double>(bits_); }
  int64_t integer() const { return bits_; }

 private:
  int64_t bits_ = 0;
};

/// Casts as ONNX does: floats round to nearest even, and truncate to integers, which wrap.
Scalar convert(Scalar value, DType from, DType to);

/// The least and the greatest value of a type: the infinities, for floats.
Scalar lowest(DType dtype);
Scalar highest(DType dtype);

/// The value's bits as they are stored, in the low end of the result.
uint64_t encode(Scalar value, DType dtype);
Scalar decode(uint64_t bits, DType dtype);

Scalar read_element(const Array& array, int64_t index);
void write_element(Array& array, int64_t index, Scalar value);

/// An element of any type, as a double.
inline double read_real(const Array& array, int64_t index) {
  return convert(read_element(array, index), array.dtype(), DType::f64).real();
}

std::string to_string(Scalar value, DType dtype);

}  // namespace pumice
