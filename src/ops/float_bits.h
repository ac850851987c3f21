// Between floats and their bit patterns, by exact arithmetic.
//
// Every NaN becomes the same quiet NaN, and a device that flushes subnormals reads them as zeros.
#pragma once

#include "ops/builder.h"

namespace pumice::ops {

/// The float of type `dtype` whose pattern is the unsigned integer `bits`, in at least fp32.
Expr float_from_bits(const Expr& bits, DType dtype);
/// The pattern of the float `x`, as an unsigned integer of at least 32 bits.
Expr bits_of_float(const Expr& x);

/// The unsigned integer type that is as wide as `dtype`.
DType unsigned_like(DType dtype);

inline Expr shift_left(const Expr& x, const Expr& count) {
  return Expr::apply(ScalarOp::shift_left, {x, count});
}
inline Expr shift_right(const Expr& x, const Expr& count) {
  return Expr::apply(ScalarOp::shift_right, {x, count});
}
/// The lowest `count` bits of `x`.
Expr low_bits(const Expr& x, int count);

}  // namespace pumice::ops
