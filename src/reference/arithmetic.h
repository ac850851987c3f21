// What each scalar operation means, on the host.
#pragma once

#include "base/scalar.h"
#include "base/scalar_op.h"

namespace pumice::reference {

/// `op` of operands of type `dtype`; `b` is ignored if it takes one. Floats are computed in double,
/// and only a quotient is rounded. Not for select.
Scalar apply(ScalarOp op, DType dtype, Scalar a, Scalar b);

}  // namespace pumice::reference
