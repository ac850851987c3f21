#include "pumice/array.h"

#include <cstdlib>
#include <cstring>

#include "base/error.h"

namespace pumice {
namespace {

int64_t count_elements(DType dtype, const Shape& shape) {
  int64_t count = 1;
  auto bytes = static_cast<int64_t>(size_of(dtype));
  for (const int64_t extent : shape) {
    require<InputError>(extent >= 0, "the shape {} has a negative dimension", shape);
    const bool overflows = __builtin_mul_overflow(bytes, std::max<int64_t>(extent, 1), &bytes);
    require<OutOfMemoryError>(!overflows, "the shape {} is too large for any memory", shape);
    count *= extent;
  }
  return count;
}

}  // namespace

Array::Array(DType dtype, Shape shape)
    : dtype_(dtype), shape_(std::move(shape)), size_(count_elements(dtype, shape_)) {
  // calloc leaves large blocks to the kernel, which zeroes a page only when it is touched.
  auto* bytes = static_cast<std::byte*>(std::calloc(nbytes() + 1, 1));
  require<OutOfMemoryError>(bytes != nullptr, "not enough host memory for {}{} ({} bytes)", dtype_,
                            shape_, nbytes());
  data_ = std::shared_ptr<std::byte>(bytes, std::free);
}

Array Array::view(DType dtype, Shape shape, const void* data, std::shared_ptr<const void> owner) {
  Array array;
  array.dtype_ = dtype;
  array.size_ = count_elements(dtype, shape);
  array.shape_ = std::move(shape);
  require<InputError>(data != nullptr || array.size_ == 0, "an array's data is a null pointer");
  array.data_ = {std::move(owner), static_cast<const std::byte*>(data)};
  array.writable_ = false;
  return array;
}

std::byte* Array::mutable_data() {
  require<InputError>(writable_, "this array is a read-only view");
  return const_cast<std::byte*>(data_.get());
}

void Array::assign(std::span<const std::byte> bytes) {
  require<InputError>(bytes.size() == nbytes(), "the shape {} holds {} elements, but {} were given",
                      shape_, size_, bytes.size() / size_of(dtype_));
  if (!bytes.empty()) std::memcpy(mutable_data(), bytes.data(), bytes.size());
}

void Array::require_type(DType dtype, size_t alignment) const {
  require<InputError>(dtype == dtype_, "this array holds {}, not {}", dtype_, dtype);
  require<InputError>(reinterpret_cast<uintptr_t>(data()) % alignment == 0,
                      "this array's memory is not aligned for {}", dtype);
}

}  // namespace pumice
