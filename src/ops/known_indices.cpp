#include "ops/known_indices.h"

#include <algorithm>

namespace pumice::ops {
namespace {

/// Larger constants are not searched, since each bucket of sizes would search them again.
constexpr int64_t max_searched = 1 << 16;

/// An axis of the indices along which the position varies.
struct Direction {
  Sym coordinate;
  int64_t extent;
  int64_t stride;
  int64_t slope = 0;  ///< What its first step adds to the index.
};

}  // namespace

std::optional<Expr> known_index(Builder& b, const Tensor& indices, const Index& position,
                                const Sym& extent) {
  if (!b.is_constant(indices) || indices.is_empty() || !is_signed(indices.dtype()))
    return std::nullopt;
  const Array array = b.contents(indices);
  if (array.size() > max_searched) return std::nullopt;

  std::vector<Direction> directions;
  int64_t first = 0;
  int64_t count = 1;
  for (int64_t axis = indices.rank() - 1, stride = 1; axis >= 0; stride *= array.shape()[axis--]) {
    if (position[axis].is_constant()) {
      first += position[axis].constant() * stride;
    } else {
      directions.push_back({position[axis], array.shape()[axis], stride});
      count *= array.shape()[axis];
    }
  }

  const int64_t origin = read_element(array, first).integer();
  bool is_affine = true;
  for (int64_t point = 0; point < count; ++point) {
    int64_t place = first;
    int64_t predicted = origin;
    for (int64_t rest = point; const Direction& direction : directions) {
      place += rest % direction.extent * direction.stride;
      predicted += rest % direction.extent * direction.slope;
      rest /= direction.extent;
    }
    const int64_t index = read_element(array, place).integer();
    if (index < 0 || index >= extent.range().lo) return std::nullopt;
    const auto step = std::ranges::find(directions, place - first, &Direction::stride);
    if (step != directions.end()) {
      step->slope = index - origin;
    } else {
      is_affine &= index == predicted;
    }
  }
  if (!is_affine) return indices(position).cast(DType::i32);

  Sym index = origin;
  for (const Direction& direction : directions)
    index = index + direction.coordinate * direction.slope;
  return Expr::index(index);
}

}  // namespace pumice::ops
