// What the graph builder knows of a value.
#pragma once

#include <string>
#include <vector>

#include "ops/axis_names.h"
#include "ops/point.h"
#include "pumice/port.h"

namespace pumice::drafting {

/// An input that is left out has no name.
struct Known : ops::Point::Value {
  Layout layout = {};

  static Known data(std::string name, DType dtype, Syms shape);
  static Known constant(std::string name, const Array& array);

  bool is_tensor() const { return form == ops::Form::tensor && !tensors.empty(); }
  /// Throws ModelError unless it is one.
  const ops::Carried& tensor() const;
  /// A letter or `*` for each axis of a tensor.
  std::string axis_names() const;
  ops::NamedInput named() const;
  Port port() const;

  /// Throws LayoutError if `declared` is of another rank.
  void declare(const Layout& declared);
  /// The same value, as if only a run could tell its elements.
  Known as_data() const;
};

/// Such as "float32[batch, 56, 56, 64] NHWC".
std::string type_text(const Port& port);
/// Such as "x: float32[batch, 56, 56, 64] NHWC".
std::string to_string(const Known& known);

}  // namespace pumice::drafting
