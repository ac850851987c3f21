// Models.
#pragma once

#include <cstddef>
#include <filesystem>
#include <memory>
#include <span>
#include <vector>

#include "pumice/port.h"

namespace pumice {

namespace ops {
struct Model;
}

/// A model: operators, weights, and named inputs and outputs. Copies share one immutable model.
class Graph {
 public:
  const std::vector<Port>& inputs() const;
  const std::vector<Port>& outputs() const;

 private:
  friend struct GraphAccess;
  explicit Graph(std::shared_ptr<const ops::Model> model) : model_(std::move(model)) {}

  std::shared_ptr<const ops::Model> model_;
};

/// Reads an ONNX file. The file and its external data are mapped, not copied, and must not change
/// while the Graph or a Session made from it lives.
/// Throws ModelError if it is not a valid model, and UnsupportedError with a list of all the
/// operators that pumice lacks.
Graph load_onnx(const std::filesystem::path& path);

/// The same for a model in memory, which is copied. It cannot have external data.
Graph parse_onnx(std::span<const std::byte> bytes);

}  // namespace pumice
