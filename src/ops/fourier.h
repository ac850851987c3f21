// The discrete Fourier transform, as contractions.
#pragma once

#include "ops/builder.h"

namespace pumice::ops {

/// The first `bins` elements of the unscaled transform of `x`, which is [..., length, 1] if it is
/// real and [..., length, 2] if it is complex. The length must be a constant, and the type fp32 or
/// fp64. The result is [..., bins, 2].
Tensor fourier_transform(Builder& b, const Tensor& x, int64_t bins, bool inverse);

}  // namespace pumice::ops
