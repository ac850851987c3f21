// Conversions to the narrow types.
#pragma once

#include "ops/call.h"

namespace pumice::ops {

/// `x` as the narrow type `dtype`, by the call's attributes `saturate` and `round_mode`.
Expr to_narrow(const Expr& x, DType dtype, const Call& call);

/// The float `x`, held within the finite values of the narrow type `dtype`.
Expr clamp_to_narrow(const Expr& x, DType dtype);

}  // namespace pumice::ops
