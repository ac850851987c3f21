// What is behind a public Tensor.
#pragma once

#include <span>

#include "pumice/tensor.h"
#include "runtime/operand.h"

namespace pumice {

/// A Tensor at one moment.
struct TensorData {
  DType dtype;
  Shape shape;
  Layout layout;
  Storage storage = Storage::buffer;
  std::optional<Quantization> quantization = {};
  std::shared_ptr<runtime::Backing> backing = {};

  /// With no backing yet, and with the layout that a texture gets by default. Throws if the parts
  /// do not go together.
  static TensorData describe(DType dtype, const Shape& shape, const TensorOptions& options);

  /// As a model sees it for which its axis `i` is axis `axes[i]`.
  runtime::Operand operand(std::span<const int> axes) const;
  /// In its own axes.
  runtime::Operand operand() const;
  runtime::Tenant tenant() const { return operand().tenant(); }
  /// Whether an image of the device can hold it.
  bool fits_in_image(const Limits& limits) const;
  /// Throws InputError unless its backing can hold `other`.
  TensorData resized(const Shape& other) const;
};

struct TensorAccess {
  static Tensor wrap(TensorData data);
  static TensorData get(const Tensor& tensor);
  static void set(const Tensor& tensor, TensorData data);
};

/// The id of a device, or of the reference.
std::string id_of(const std::optional<runtime::OpenDevice>& device);

}  // namespace pumice
