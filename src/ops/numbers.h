// Inputs that hold one number, which decides how an operator is lowered.
#pragma once

#include <string_view>

#include "base/error.h"
#include "ops/builder.h"

namespace pumice::ops {

/// A ModelError calls the tensor `what`.
inline Sym one_integer(Builder& b, const Tensor& tensor, std::string_view what) {
  const Syms elements = b.integers(tensor);
  require(elements.size() == 1, "{} must be one number, but its shape is {}", what, tensor.shape());
  return elements[0];
}

/// The same for any type. The value becomes an assumption.
inline double one_real(Builder& b, const Tensor& tensor, std::string_view what) {
  const Array given = b.contents(tensor);
  require(given.size() == 1, "{} must be one number, but its shape is {}", what, given.shape());
  return read_real(given, 0);
}

}  // namespace pumice::ops
