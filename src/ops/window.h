// The sliding window of convolutions and pooling.
#pragma once

#include "ops/call.h"

namespace pumice::ops {

/// Every list has one entry per spatial axis.
struct Window {
  /// Reads strides, dilations, pads, auto_pad and ceil_mode. `x` is batch, channels, then space.
  Window(Builder& b, const Call& call, const Tensor& x, Syms kernel_shape);

  /// The input position that `tap` of the window at output `position` covers.
  Index source(const Index& position, const Index& tap) const;
  /// Whether an input position is in the input itself, and whether it is there or in the padding.
  Expr in_input(const Index& source) const;
  Expr in_padded_input(const Index& source) const;

  Syms input;
  Syms kernel;
  Ints strides;
  Ints dilations;
  Syms pads_before;
  Syms pads_after;
  Syms output;
};

}  // namespace pumice::ops
