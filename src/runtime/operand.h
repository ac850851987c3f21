// A tensor on its way into or out of a segment, wherever its elements are.
#pragma once

#include <memory>
#include <optional>

#include "runtime/backing.h"
#include "runtime/encoding.h"

namespace pumice::runtime {

/// It has a backing, or bytes on the host, or neither if only its type is known or wanted.
struct Operand {
  /// As the model sees them.
  DType dtype = DType::f32;
  Shape shape;
  Encoding encoding = {};
  std::shared_ptr<Backing> backing = {};
  std::optional<Array> host = {};

  static Operand of(const Array& array) { return {array.dtype(), array.shape(), {}, {}, array}; }

  /// The memory that it fills.
  Tenant tenant() const;
  /// Of an array of its bytes. If its layout only orders the axes, they are in that order.
  DType stored_dtype() const { return encoding.dtype.value_or(dtype); }
  Shape stored_shape() const;

  /// Its elements as a dense array of the model's type. It waits for the device, and is slow unless
  /// the encoding is plain.
  Array to_array() const;
  /// The inverse: into its backing, or to `host` if it has none.
  void assign(const Array& array);
};

}  // namespace pumice::runtime
