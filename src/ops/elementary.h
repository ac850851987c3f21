// Elementary functions composed of the scalar operations. Each keeps its relative accuracy near
// zero, and stays finite wherever its true value is.
#pragma once

#include "ops/builder.h"

namespace pumice::ops {

Expr log1p(const Expr& x);
Expr expm1(const Expr& x);

Expr asin(const Expr& x);
Expr acos(const Expr& x);
Expr atan(const Expr& x);

Expr sinh(const Expr& x);
Expr cosh(const Expr& x);
Expr asinh(const Expr& x);
Expr acosh(const Expr& x);
Expr atanh(const Expr& x);

Expr is_finite(const Expr& x);
/// The `p`-th power of the magnitude of `x`, and the inverse.
Expr magnitude_power(const Expr& x, int64_t p);
Expr root(const Expr& x, int64_t p);

/// `x` as a float of at least 32 bits.
Expr to_real(const Expr& x);
/// The computed float `x` as `dtype`. It truncates to an integer, but a rounding error just short
/// of a whole number does not: a device's square root of 25 may be 4.9999995.
Expr from_real(const Expr& x, DType dtype);

}  // namespace pumice::ops
