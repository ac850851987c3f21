#include "pumice/graph.h"

#include "api/graph_access.h"
#include "base/error.h"
#include "onnx/reader.h"
#include "onnx/tensor.h"
#include "ops/lower.h"
#include "pumice/files.h"

namespace pumice {
namespace {

Graph read_graph(const SharedBytes& file, const std::optional<std::filesystem::path>& folder) {
  ops::Model model = onnx::read_model(file, folder);
  ops::require_supported(model);
  return GraphAccess::wrap(std::move(model));
}

}  // namespace

const std::vector<Port>& Graph::inputs() const { return model_->inputs; }
const std::vector<Port>& Graph::outputs() const { return model_->outputs; }

Graph load_onnx(const std::filesystem::path& path) {
  const SharedBytes file = map_file(path);
  try {
    return read_graph(file, path.parent_path());
  } catch (const Error&) {
    rethrow_with_context(path.string());
  }
}

Graph parse_onnx(std::span<const std::byte> bytes) {
  const auto copy = std::make_shared<const std::vector<std::byte>>(bytes.begin(), bytes.end());
  return read_graph({*copy, copy}, std::nullopt);
}

NamedArray load_onnx_tensor(const std::filesystem::path& path) {
  try {
    const SharedBytes file = map_file(path);
    return onnx::TensorReader(file.owner, path.parent_path()).read(file.bytes);
  } catch (const ModelError& error) {
    fail<InputError>("{} is not an ONNX tensor: {}", path.string(), error.what());
  }
}

}  // namespace pumice
