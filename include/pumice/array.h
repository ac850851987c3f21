// Tensors in host memory.
#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <span>
#include <vector>

#include "pumice/dtype.h"

// Declared before the rest, so that it stays out of the shared library's exports.
namespace pumice {
class ArrayPool;
}  // namespace pumice

#pragma GCC visibility push(default)
namespace pumice {

using Shape = std::vector<int64_t>;

/// A dense, row-major tensor in host memory. Copies share their elements.
class Array {
 public:
  /// An empty float32 vector.
  Array() = default;

  /// Zeros.
  Array(DType dtype, Shape shape);

  /// A copy of `values`, which must hold as many elements as `shape` does.
  template <class T>
  Array(Shape shape, const std::vector<T>& values) : Array(dtype_of<T>(), std::move(shape)) {
    assign(std::as_bytes(std::span(values)));
  }

  /// The same. Without it, the `{}` of a scalar would be taken for a DType.
  template <class T>
  Array(std::initializer_list<int64_t> shape, const std::vector<T>& values)
      : Array(Shape(shape), values) {}

  /// Refers to `data` without copying it, and never writes to it. The memory must outlive the
  /// array, unless `owner` keeps it alive.
  static Array view(DType dtype, Shape shape, const void* data,
                    std::shared_ptr<const void> owner = nullptr);

  DType dtype() const { return dtype_; }
  const Shape& shape() const { return shape_; }
  /// The number of elements.
  int64_t size() const { return size_; }
  size_t nbytes() const { return static_cast<size_t>(size_) * size_of(dtype_); }

  const std::byte* data() const { return data_.get(); }
  /// Throws InputError for a view.
  std::byte* mutable_data();

  /// The elements as `T`. Throws InputError unless `T` is the array's type.
  template <class T>
  std::span<const T> values() const {
    require_type(dtype_of<T>(), alignof(T));
    return {reinterpret_cast<const T*>(data()), static_cast<size_t>(size_)};
  }

 private:
  friend class ArrayPool;

  void assign(std::span<const std::byte> bytes);
  void require_type(DType dtype, size_t alignment) const;

  DType dtype_ = DType::f32;
  Shape shape_ = {0};
  int64_t size_ = 0;
  std::shared_ptr<const std::byte> data_;
  bool writable_ = true;
};

}  // namespace pumice
#pragma GCC visibility pop
