// Tensors in a device's memory.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "pumice/array.h"
#include "pumice/layout.h"
#include "pumice/storage.h"

// Declared before the rest, so that it stays out of the shared library's exports.
namespace pumice {
struct TensorAccess;
}  // namespace pumice

#pragma GCC visibility push(default)
namespace pumice {

/// An element `q` stands for the number (q - zero_point) * scale.
struct Quantization {
  float scale = 1;
  int32_t zero_point = 0;
};

/// Set members by name: new ones will be added.
struct TensorOptions {
  /// Names the axes in the order of the shape. A texture needs one with a pack of four; if none is
  /// given, it packs the second axis at ranks 3 to 5, and else the last.
  Layout layout = {};
  /// A tensor that no image of the device can hold gets a buffer.
  Storage storage = Storage::buffer;
  /// As Options::device.
  std::string device = {};
  /// For int8 and uint8.
  std::optional<Quantization> quantization = {};
};

/// A handle: copies are the same tensor. Runs, and whatever here touches its elements, take effect
/// in the order that they are called, from whichever thread or Session.
class Tensor {
 public:
  /// A copy of `array`.
  explicit Tensor(const Array& array, const TensorOptions& options = {});
  /// Zeros.
  Tensor(DType dtype, const Shape& shape, const TensorOptions& options = {});

  DType dtype() const;
  Layout layout() const;
  Storage storage() const;
  std::optional<Quantization> quantization() const;
  /// The id of its device.
  std::string device() const;

  /// In the layout's order. Strides count elements, as in a dense array of that shape.
  Shape shape() const;
  Shape strides() const;
  /// The same, with the padding that the layout's alignments and packs add.
  Shape padded_shape() const;
  Shape padded_strides() const;
  /// The width, height and depth of the texels that it fills. Empty for a buffer.
  Shape extents() const;
  /// With padding.
  size_t nbytes() const;

  /// Copies its elements to the host.
  Array to_array() const;
  /// Copies them from the host. Throws InputError unless `array` has its type and shape.
  void assign(const Array& array);

  /// Changes the shape and allocates nothing. The elements become unspecified. Throws InputError
  /// past the bytes of its buffer, or past any extent of its image.
  void resize(const Shape& shape);
  /// Gives it new memory, filled with zeros. Its views keep the old.
  void reallocate(const Shape& shape);
  /// Another tensor on the first bytes of the same buffer. Throws InputError if they are too few.
  Tensor view(const Shape& shape, const Layout& layout = {}) const;

 private:
  friend struct TensorAccess;
  struct State;
  explicit Tensor(std::shared_ptr<State> state) : state_(std::move(state)) {}

  std::shared_ptr<State> state_;
};

}  // namespace pumice
#pragma GCC visibility pop
