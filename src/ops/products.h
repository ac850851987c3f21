// The matrix product and the convolution, which their quantized forms share.
#pragma once

#include "ops/call.h"

namespace pumice::ops {

/// NumPy's matmul, in at least 32 bits.
Tensor matrix_product(Builder& b, const Tensor& x, const Tensor& y);

/// `x` convolved with `w` as the call's attributes say, without bias and in at least 32 bits.
Tensor convolve(Builder& b, const Call& call, const Tensor& x, const Tensor& w);

/// Adds an element of `bias` to each channel of `sums`.
Tensor add_bias(Builder& b, const Tensor& sums, const Tensor& bias);

/// The spatial axes of the weights, which must agree with the attribute kernel_shape.
Syms kernel_of(const Call& call, const Tensor& w);

/// How a convolution's channels divide.
struct Groups {
  /// `w` is filters, then the channels of a group; or the reverse, if `is_transposed`.
  Groups(Builder& b, const Call& call, const Tensor& x, const Tensor& w,
         bool is_transposed = false);

  int64_t count;
  int64_t channels;  ///< Per group.
  int64_t filters;   ///< Per group.
};

}  // namespace pumice::ops
