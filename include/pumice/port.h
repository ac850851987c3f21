// What a model declares about its inputs and outputs.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "pumice/dtype.h"
#include "pumice/layout.h"

#pragma GCC visibility push(default)
namespace pumice {

/// One axis of a Port: a fixed size, a name such as "batch", or neither.
struct Dimension {
  std::optional<int64_t> size;
  std::string name;
};

/// An input or an output.
struct Port {
  std::string name;
  /// Always known for an input.
  std::optional<DType> dtype;
  /// Unset if even the rank is unknown.
  std::optional<std::vector<Dimension>> shape;
  /// Its axes are in the order of the shape. An ONNX file declares none.
  Layout layout = {};
};

}  // namespace pumice
#pragma GCC visibility pop
