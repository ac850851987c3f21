// An input or an output as the caller sees it, which may be with its axes in another order.
#pragma once

#include "api/tensor_access.h"
#include "pumice/port.h"

namespace pumice {

class Edge {
 public:
  /// `wanted` is its entry in Options::layouts, if it has one. Throws LayoutError if that does not
  /// fit the port.
  Edge(const Port& port, const Layout& wanted);

  /// In the caller's order.
  const Port& port() const { return port_; }
  /// Of an Array, which is dense in that order.
  const runtime::Encoding& host_encoding() const { return host_encoding_; }
  /// Of a Tensor that a run makes.
  const runtime::Encoding& device_encoding() const { return device_encoding_; }

  /// An input. Throws InputError unless it fits.
  runtime::Operand input(const Array& array) const;
  runtime::Operand input(const TensorData& tensor) const;

  /// The Tensor for a result in the device encoding.
  TensorData output(const runtime::Operand& result) const;
  /// How a result must be encoded to go into `tensor`.
  runtime::Encoding encoding_of(const TensorData& tensor) const;
  /// `tensor` as it must be to take a result of this shape. Throws InputError if it cannot.
  TensorData fitted(const TensorData& tensor, const Shape& result) const;
  /// For each axis of the tensor, the model's: by name if it has the model's names, else by place.
  std::vector<int> axes_of(const TensorData& tensor) const;

 private:
  std::string names(size_t rank) const;
  bool fits(const Shape& shape) const;
  void require_fit(DType dtype, bool has_type, const Shape& shape) const;
  Shape in_callers_order(const Shape& shape) const;

  Port own_;  // the model's
  Port port_;
  /// For each of the caller's axes, the model's. Empty if no layout is known.
  std::vector<int> order_;
  runtime::Encoding host_encoding_;
  runtime::Encoding device_encoding_;
};

}  // namespace pumice
