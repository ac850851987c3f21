#include "pumice/graph.h"

#include "api/graph/planning.h"
#include "api/graph/text.h"
#include "api/graph_access.h"
#include "base/error.h"
#include "ir/verify.h"
#include "onnx/reader.h"
#include "onnx/tensor.h"
#include "ops/lower.h"
#include "pumice/files.h"

namespace pumice {
namespace {

using drafting::Draft;

Graph read_graph(const SharedBytes& file, const std::optional<std::filesystem::path>& folder) {
  ops::Model model = onnx::read_model(file, folder);
  ops::require_supported(model);
  return GraphAccess::wrap(std::move(model));
}

}  // namespace

Graph GraphAccess::wrap(ops::Model model) {
  return Graph(std::make_shared<Draft>(std::move(model)));
}

std::shared_ptr<const ops::Model> GraphAccess::model(const Graph& graph) {
  return graph.draft_->model();
}

Graph::Graph() : draft_(std::make_shared<Draft>()) {}
Graph::Graph(const Graph& other) : draft_(std::make_shared<Draft>(*other.draft_)) {}
Graph& Graph::operator=(const Graph& other) { return *this = Graph(other); }

const std::vector<Port>& Graph::inputs() const { return draft_->model()->inputs; }
const std::vector<Port>& Graph::outputs() const { return draft_->model()->outputs; }

Value Graph::input(const std::string& name, const ValueType& type) {
  return draft_->input(name, type);
}

Value Graph::constant(const Array& array, const Layout& layout) {
  return draft_->constant(array, layout);
}

void Graph::output(const std::string& name, const Value& value, const Layout& layout) {
  draft_->output(name, value, layout);
}

Value Graph::op(const std::string& type, const Operands& inputs, const Attributes& attributes,
                const Labels& labels) {
  return op_results(type, inputs, attributes, std::nullopt, labels)[0];
}

Values Graph::op_results(const std::string& type, const Operands& inputs,
                         const Attributes& attributes, std::optional<size_t> count,
                         const Labels& labels) {
  return draft_->add(plan_operator(*draft_, {type, inputs, attributes, count, labels}));
}

Value Graph::map(const Function& function, const Values& inputs, const Labels& labels) {
  return draft_->add(plan_primitive(*draft_, function, inputs, std::nullopt, labels))[0];
}

Value Graph::reduce(const Function& function, const Values& inputs, const Reduction& reduction,
                    const Labels& labels) {
  return draft_->add(plan_primitive(*draft_, function, inputs, reduction, labels))[0];
}

void Graph::verify() const {
  require(!outputs().empty(), "the graph has no output");
  if (const auto lowered = draft_->inference().lower(*draft_->model())) ir::verify(lowered->graph);
}

Port Value::describe() const { return draft_->known(number_).port(); }

std::string to_string(const Value& value) {
  return to_string(GraphAccess::draft(value).known(GraphAccess::number(value)));
}

std::string to_string(const Graph& graph) { return to_string(GraphAccess::draft(graph)); }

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
