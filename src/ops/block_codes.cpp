#include "ops/block_codes.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <cmath>
#include <cstring>

#include "base/integers.h"
#include "base/parallel.h"
#include "base/scalar.h"

namespace pumice::ops {
namespace {

constexpr int64_t block = BlockCodes::block;

/// Where a block lies among the elements of a matrix.
struct Stretch {
  int64_t first;
  int64_t stride;
  int64_t count;
};

float element(const Array& matrix, int64_t index) {
  if (matrix.dtype() != DType::f32) return static_cast<float>(read_real(matrix, index));
  float value = 0;
  std::memcpy(&value, matrix.data() + index * sizeof(float), sizeof(float));
  return value;
}

/// Writes a block's codes and returns its scale, which is NaN if there can be none. The element of
/// the greatest magnitude gets the lowest code, whatever its sign, since that one reaches furthest.
Scalar quantize_block(const Array& matrix, const Stretch& at, int bits, std::byte* codes) {
  std::array<float, block> values = {};
  float extreme = 0;
  for (int64_t i = 0; i < at.count; ++i) {
    values[i] = element(matrix, at.first + i * at.stride);
    if (!std::isfinite(values[i])) return Scalar::from_real(NAN);
    if (std::abs(values[i]) > std::abs(extreme)) extreme = values[i];
  }
  const int reach = 1 << (bits - 1);
  const Scalar scale =
      convert(Scalar::from_real(double{extreme} / -reach), DType::f64, DType::bf16);
  const double inverse = scale.real() == 0 ? 0 : 1 / scale.real();
  for (int64_t i = 0; i < at.count; ++i) {
    const auto code =
        std::clamp(static_cast<int>(std::lrint(values[i] * inverse)), -reach, reach - 1);
    codes[at.first + i * at.stride] = static_cast<std::byte>(code & (2 * reach - 1));
  }
  return scale;
}

}  // namespace

std::pair<Array, Array> centre_columns(const Array& matrix) {
  const int64_t rows = matrix.shape()[0];
  const int64_t columns = matrix.shape()[1];
  std::vector<double> sums(columns);
  for (int64_t i = 0; i < matrix.size(); ++i) sums[i % columns] += element(matrix, i);
  Array means(matrix.dtype(), {columns});
  for (int64_t i = 0; i < columns; ++i) {
    write_element(means, i, Scalar::from_real(sums[i] / static_cast<double>(rows)));
  }

  Array centred(DType::f32, matrix.shape());
  parallel_for(rows, [&](size_t row) {
    for (int64_t column = 0; column < columns; ++column) {
      const int64_t i = static_cast<int64_t>(row) * columns + column;
      const float value = element(matrix, i) - element(means, column);
      std::memcpy(centred.mutable_data() + i * sizeof(float), &value, sizeof(float));
    }
  });
  return {centred, means};
}

std::optional<BlockCodes> quantize_in_blocks(const Array& matrix, int axis, DType dtype) {
  const Shape& shape = matrix.shape();
  Shape blocks = shape;
  blocks[axis] = ceil_div(shape[axis], block);
  BlockCodes result = {Array(dtype, shape), Array(DType::bf16, blocks)};
  std::atomic<bool> is_finite = true;

  parallel_for(blocks[0], [&](size_t row) {
    for (int64_t column = 0; column < blocks[1]; ++column) {
      std::array<int64_t, 2> corner = {static_cast<int64_t>(row), column};
      corner[axis] *= block;
      const Stretch at = {corner[0] * shape[1] + corner[1], axis == 0 ? shape[1] : 1,
                          std::min(block, shape[axis] - corner[axis])};
      const Scalar scale =
          quantize_block(matrix, at, dtype == DType::i4 ? 4 : 8, result.codes.mutable_data());
      if (std::isnan(scale.real())) is_finite = false;
      write_element(result.scales, static_cast<int64_t>(row) * blocks[1] + column, scale);
    }
  });
  return is_finite ? std::optional(result) : std::nullopt;
}

}  // namespace pumice::ops
