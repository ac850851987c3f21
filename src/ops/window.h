// The sliding window of convolutions and pooling.
#pragma once

#include "ops/call.h"

namespace pumice::ops {

/// Every list has one entry per spatial axis.
struct Window {
  /// Reads strides, dilations, pads, auto_pad and ceil_mode. `x` is batch, channels, then space.
  Window(Builder& b, const Call& call, const Tensor& x, Syms kernel_shape);
  Window(Builder& b, const Call& call, Syms input_shape, Syms kernel_shape);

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

/// One axis of a transposed window, seen from its result.
///
/// Element `row * stride + phase` of the result is reached by few of the taps, and which ones
/// depends on the phase alone. So each phase is a dense convolution, with no inserted zeros.
struct Phases {
  /// The tap of the kernel that comes `step`-th in a phase, and the input position under it.
  struct Contribution {
    Sym tap;
    Sym source;
    Expr has_tap;
    Expr has_source;
  };

  Contribution at(const Sym& row, const Sym& phase, const Sym& step) const;
  Sym rows() const { return (output + (stride - 1)) / stride; }
  /// The most taps that a phase has.
  Sym steps() const;

  Sym input;
  Sym kernel;
  int64_t stride;
  int64_t dilation;
  Sym pad_before;
  Sym output;
};

/// Reads ConvTranspose's attributes. `input` and `kernel` are the spatial axes alone.
std::vector<Phases> transposed_window(Builder& b, const Call& call, const Syms& input,
                                      const Syms& kernel);

}  // namespace pumice::ops
