#include "onnx/sparse.h"

#include <algorithm>

#include "base/integers.h"
#include "base/scalar.h"
#include "ops/limits.h"

namespace pumice::onnx {
namespace {

/// A few bytes of a file can name any shape.
constexpr int64_t max_dense_bytes = int64_t{1} << 30U;

/// The row-major position of value `i`. Its index has a coordinate for each of `extents`.
int64_t position_of(const Array& indices, int64_t i, const Shape& extents) {
  int64_t position = 0;
  int64_t next = i * std::ssize(extents);
  for (const int64_t extent : extents) {
    const int64_t coordinate = read_element(indices, next++).integer();
    require(coordinate >= 0 && coordinate < extent, "its index {} is out of range", coordinate);
    position = position * extent + coordinate;
  }
  return position;
}

Array scattered(const Array& values, const Array& indices, const Shape& shape) {
  ops::require_rank(shape.size());
  require(std::ranges::all_of(shape, [](int64_t extent) { return extent > 0; }),
          "its shape {} has a dimension that is not positive", shape);
  const auto width = static_cast<int64_t>(size_of(values.dtype()));
  require<UnsupportedError>(element_count(shape) <= max_dense_bytes / width,
                            "{}{} exceeds the limit of {} bytes", values.dtype(), shape,
                            max_dense_bytes);
  const bool is_flat = indices.shape() == Shape{values.size()};
  require(indices.dtype() == DType::i64 &&
              (is_flat || indices.shape() == Shape{values.size(), std::ssize(shape)}),
          "indices of {}{} do not place {} values in {}", indices.dtype(), indices.shape(),
          values.size(), shape);

  Array dense(values.dtype(), shape);
  const Shape extents = is_flat ? Shape{dense.size()} : shape;
  for (int64_t i = 0; i < values.size(); ++i) {
    std::copy_n(values.data() + i * width, width,
                dense.mutable_data() + position_of(indices, i, extents) * width);
  }
  return dense;
}

}  // namespace

NamedArray read_sparse(Bytes bytes, TensorReader& tensors) {
  NamedArray values;
  Array indices(DType::i64, {0});
  Shape shape;
  for (Message message(bytes); const auto field = message.next();) {
    if (field->number() == 1) values = tensors.read(field->bytes());
    if (field->number() == 2) indices = tensors.read(field->bytes()).array;
    if (field->number() == 3) field->append_integers(shape);
  }
  try {
    return {values.name, scattered(values.array, indices, shape)};
  } catch (const Error&) {
    rethrow_with_context("sparse tensor '" + values.name + "'");
  }
}

}  // namespace pumice::onnx
