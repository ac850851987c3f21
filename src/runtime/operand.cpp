#include "runtime/operand.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "base/integers.h"
#include "base/lists.h"

namespace pumice::runtime {
namespace {

using Digit = ir::Layout::Digit;

int64_t count_of(const Digit& digit, const Shape& shape) {
  if (digit.count > 0) return digit.count;
  return digit.unit == 1 ? shape[digit.axis] : ceil_div(shape[digit.axis], digit.unit);
}

Shape digit_counts(const ir::Layout& layout, const Shape& shape) {
  return map_each(layout.digits(), [&](const Digit& digit) { return count_of(digit, shape); });
}

/// Calls `visit` with the place of each element in a dense array, and with its place in `layout`.
template <class Visit>
void for_each_place(const ir::Layout& layout, const Shape& shape, const Visit& visit) {
  const int64_t count = element_count(shape);
  if (count == 0) return;
  // A place is a sum of one term for each axis.
  auto terms = map_each(shape, [](int64_t extent) { return Shape(extent); });
  const Shape counts = digit_counts(layout, shape);
  int64_t stride = 1;
  for (size_t d = counts.size(); d-- > 0; stride *= counts[d]) {
    const Digit& digit = layout.digits()[d];
    for (int64_t i = 0; i < shape[digit.axis]; ++i)
      terms[digit.axis][i] += i / digit.unit % counts[d] * stride;
  }
  Shape index(shape.size());
  for (int64_t dense = 0; dense < count; ++dense) {
    int64_t place = 0;
    for (size_t axis = 0; axis < shape.size(); ++axis) place += terms[axis][index[axis]];
    visit(dense, place);
    for (size_t axis = shape.size(); axis-- > 0;) {
      if (++index[axis] < shape[axis]) break;
      index[axis] = 0;
    }
  }
}

/// Between the model's numbers and their encoding, in either direction, as kernels compute it.
Array converted(const Array& array, DType dtype, const std::optional<Quantization>& quantization) {
  if (array.dtype() == dtype) return array;
  const auto [scale, zero_point] = quantization.value_or(Quantization());
  const auto zero = static_cast<float>(zero_point);
  Array result(dtype, array.shape());
  for (int64_t i = 0; i < array.size(); ++i) {
    auto number = static_cast<float>(read_real(array, i));
    if (is_integer(array.dtype())) number = (number - zero) * scale;
    if (is_integer(dtype)) {
      number = std::clamp(std::nearbyint(number / scale) + zero,
                          static_cast<float>(lowest(dtype).integer()),
                          static_cast<float>(highest(dtype).integer()));
    }
    write_element(result, i, convert(Scalar::from_real(number), DType::f32, dtype));
  }
  return result;
}

}  // namespace

Tenant Operand::tenant() const {
  if (encoding.format && encoding.format->storage != Storage::buffer)
    return tenant_for({.type = encoding.stored(dtype, ir::to_syms(shape))});
  auto bytes = static_cast<int64_t>(size_of(stored_dtype()));
  if (!encoding.format) return {checked_mul(element_count(shape), bytes)};
  for (const Digit& digit : encoding.format->layout.digits())
    bytes = checked_mul(bytes, count_of(digit, shape));
  return {bytes};
}

Shape Operand::stored_shape() const {
  return encoding.format ? digit_counts(encoding.format->layout, shape) : shape;
}

Array Operand::to_array() const {
  Array bytes = host ? *host : Array(stored_dtype(), stored_shape());
  if (backing) backing->read(bytes, tenant());
  if (!encoding.format) return converted(bytes, dtype, encoding.quantization);
  Array dense(bytes.dtype(), shape);
  const size_t size = size_of(bytes.dtype());
  for_each_place(encoding.format->layout, shape,
                 [&, to = dense.mutable_data()](int64_t i, int64_t place) {
                   std::memcpy(to + i * size, bytes.data() + place * size, size);
                 });
  return converted(dense, dtype, encoding.quantization);
}

void Operand::assign(const Array& array) {
  const Array dense = converted(array, stored_dtype(), encoding.quantization);
  Array bytes = encoding.format ? Array(stored_dtype(), stored_shape()) : dense;
  if (encoding.format) {
    const size_t size = size_of(bytes.dtype());
    for_each_place(encoding.format->layout, shape,
                   [&, to = bytes.mutable_data()](int64_t i, int64_t place) {
                     std::memcpy(to + place * size, dense.data() + i * size, size);
                   });
  }
  if (backing) {
    backing->write(bytes, tenant());
  } else {
    host = std::move(bytes);
  }
}

}  // namespace pumice::runtime
