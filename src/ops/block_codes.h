// A matrix of floats as small integers, with a scale for each block.
#pragma once

#include <optional>
#include <utility>

#include "pumice/array.h"

namespace pumice::ops {

/// `matrix[i, j]` is about `codes[i, j]` times the scale of its block along the axis.
struct BlockCodes {
  static constexpr int64_t block = 32;

  Array codes;
  /// bfloat16, which has fp32's range. Its few digits cost nothing: the codes are chosen after it.
  Array scales;
};

/// `dtype` is i8 or i4. Gives nothing for a matrix with an element that is not finite.
std::optional<BlockCodes> quantize_in_blocks(const Array& matrix, int axis, DType dtype);

/// `matrix` less the mean of each column, as fp32, and those means in its own type.
std::pair<Array, Array> centre_columns(const Array& matrix);

}  // namespace pumice::ops
