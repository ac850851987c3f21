// Chains of reductions that several families share.
#pragma once

#include <vector>

#include "ops/builder.h"

namespace pumice::ops {

/// Whether `x` is the result `extreme` of a minimum or a maximum, which passes NaN on.
Expr attains(const Expr& x, const Expr& extreme);

/// The first int32 position along `axis`, which is kept, of the least or the greatest element, as
/// `op` says.
Tensor position_of_extreme(Builder& b, ScalarOp op, const Tensor& x, int axis,
                           bool takes_last = false);

/// In at least fp32.
Tensor softmax(Builder& b, const Tensor& x, const std::vector<int>& axes, bool logarithmic);

/// log(sum(exp(shifted))) over `axes`, which are kept. The greatest of `shifted` should be 0.
Tensor log_of_sum_of_exp(Builder& b, const Syms& shape, const std::vector<int>& axes,
                         const Builder::Element& shifted);

}  // namespace pumice::ops
