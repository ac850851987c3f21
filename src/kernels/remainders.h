// Remainders that stay exact however large the quotient is. Floats cannot hold such a quotient, so
// these compute with a number's significand as an integer.
#pragma once

#include "kir/builder.h"

namespace pumice::kernels {

/// C's `fmod`, in fp32 or fp64.
kir::Value float_remainder(kir::Value a, kir::Value b);

/// What is left of a positive fp32 angle, of 1 or more, without its whole turns. It is a uint32, in
/// 2^-32 of a turn.
kir::Value phase_of(kir::Value angle);

}  // namespace pumice::kernels
