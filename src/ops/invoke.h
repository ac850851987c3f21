// Composing an operator of other operators.
#pragma once

#include "ops/call.h"

namespace pumice::ops {

using OptionalTensor = std::optional<Tensor>;
using Inputs = std::vector<OptionalTensor>;

/// The first `count` outputs of the registry's operator `type`, and the first alone.
Tensors invoke_all(Builder& b, const std::string& type, Inputs inputs, Attributes attributes,
                   size_t count);
Tensor invoke(Builder& b, const std::string& type, Inputs inputs, Attributes attributes = {});

OptionalTensor optional_input(const Call& call, size_t i);

/// `x` plus input `i` of the call, if there is one. It must broadcast to `x`.
Tensor add_input(Builder& b, const Tensor& x, const Call& call, size_t i);

/// `count` elements of `x` along `axis`, from `first` on.
Tensor slice(Builder& b, const Tensor& x, int axis, const Sym& first, const Sym& count);

/// Throws UnsupportedError if the call has an input from `first` on, or one of these flags set.
void refuse_extras(const Call& call, size_t first, const std::vector<std::string>& flags);

}  // namespace pumice::ops
