// The field numbers are those of onnx.proto.
#include "onnx/reader.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "base/error.h"
#include "base/lists.h"
#include "onnx/functions.h"
#include "onnx/idioms.h"
#include "onnx/sparse.h"
#include "onnx/tensor.h"
#include "onnx/upgrade.h"
#include "onnx/wire.h"
#include "onnx/wiring.h"
#include "ops/limits.h"

namespace pumice::onnx {
namespace {

/// Of graphs inside control flow, and of calls of functions. Real models stay under 12.
constexpr int max_nesting = 32;
/// A small file of functions that each call the next twice would otherwise fill any memory. So a
/// node counts once for each call that it is inside, and once more for each KiB that a call copies.
constexpr size_t max_nodes = 1'000'000;
constexpr size_t bytes_per_node = 1024;
/// A node's name is only for people, and all that is made from the node holds a copy.
constexpr size_t max_name_bytes = 1024;

/// Roughly what these hold in memory. Copies of an array or a graph share it.
size_t footprint(const auto& /*fixed*/) { return sizeof(int64_t); }
size_t footprint(const std::string& text) { return 4 * sizeof(std::string) + text.size(); }

template <class T>
size_t footprint(const std::vector<T>& items) {
  size_t bytes = 0;
  for (const T& item : items) bytes += footprint(item);
  return bytes;
}

size_t footprint(const ops::Operation& node) {
  size_t bytes = footprint(node.inputs) + footprint(node.outputs);
  for (const auto& [name, attribute] : node.attributes)
    bytes += std::visit([](const auto& value) { return footprint(value); }, attribute);
  return bytes;
}

std::vector<double> to_reals(const std::vector<std::byte>& bytes) {
  std::vector<double> reals(bytes.size() / sizeof(float));
  for (size_t i = 0; i < reals.size(); ++i) {
    float value = 0;
    std::memcpy(&value, &bytes[i * sizeof(float)], sizeof(float));
    reals[i] = value;
  }
  return reals;
}

std::string domain_of(const Field& field) { return field.text() == "ai.onnx" ? "" : field.text(); }

Dimension read_dimension(Bytes bytes) {
  Dimension dimension;
  for (Message message(bytes); const auto field = message.next();) {
    // Some exporters write -1 for an unknown size.
    if (field->number() == 1 && field->integer() >= 0) dimension.size = field->integer();
    if (field->number() == 2) dimension.name = field->text();
  }
  return dimension;
}

void read_tensor_type(Bytes bytes, Port& port) {
  for (Message message(bytes); const auto field = message.next();) {
    if (field->number() == 1 && field->integer() != 0) {
      port.dtype = ops::dtype_from_onnx(field->integer());
    }
    if (field->number() != 2) continue;
    auto& shape = port.shape.emplace();
    for (Message axes(field->bytes()); const auto axis = axes.next();) {
      if (axis->number() == 1) shape.push_back(read_dimension(axis->bytes()));
    }
    ops::require_rank(shape.size());
  }
}

/// Only a graph inside another may leave a port without a tensor type.
Port read_port(Bytes bytes, bool is_nested) {
  Port port;
  Bytes type;
  for (Message message(bytes); const auto field = message.next();) {
    if (field->number() == 1) port.name = field->text();
    if (field->number() == 2) type = field->bytes();
  }
  try {
    for (Message message(type); const auto field = message.next();) {
      constexpr int tensor = 1;
      constexpr int denotation = 6;
      if (field->number() == tensor) read_tensor_type(field->bytes(), port);
      require<UnsupportedError>(
          is_nested || field->number() == tensor || field->number() == denotation,
          "only tensors are supported as inputs and outputs");
    }
  } catch (const Error&) {
    rethrow_with_context("'" + port.name + "'");
  }
  return port;
}

/// The version of ONNX's own domain among these imports.
std::optional<int64_t> default_opset(const std::vector<Bytes>& imports) {
  for (const Bytes bytes : imports) {
    std::string domain;
    int64_t version = 0;
    for (Message message(bytes); const auto field = message.next();) {
      if (field->number() == 1) domain = domain_of(*field);
      if (field->number() == 2) version = field->integer();
    }
    if (domain.empty()) return version;
  }
  return std::nullopt;
}

class GraphReader {
 public:
  GraphReader(TensorReader tensors, int64_t opset, const std::vector<Bytes>& functions)
      : tensors_(std::move(tensors)), scope_{opset} {
    for (const Bytes bytes : functions) {
      const Function function = read_function(bytes);
      require(functions_.emplace(function.name, function).second,
              "the function '{}' is defined more than once", function.name);
    }
  }

  ops::Model read_graph(Bytes bytes, int depth) {
    require(depth <= max_nesting, "graphs are nested more than {} deep", max_nesting);
    ops::Model model;
    for (Message message(bytes); const auto field = message.next();) {
      switch (field->number()) {
        case 1: model.operations.push_back(read_node(field->bytes(), depth)); break;
        case 5: add_initializer(model, tensors_.read(field->bytes())); break;
        case 11: model.inputs.push_back(read_port(field->bytes(), depth > 0)); break;
        case 12: model.outputs.push_back(read_port(field->bytes(), depth > 0)); break;
        case 15: add_initializer(model, read_sparse(field->bytes(), tensors_)); break;
        default: break;
      }
    }
    // Old files list all their weights among the inputs.
    for (Port& port : std::exchange(model.inputs, {})) {
      const auto initializer = model.initializers.find(port.name);
      const bool has_default = initializer != model.initializers.end();
      if (has_default) port.dtype = initializer->second.dtype();
      (has_default ? model.overridable : model.inputs).push_back(std::move(port));
    }
    upgrade(model, scope_.opset);
    inline_calls(model, depth);
    check_and_sort(model, depth > 0);
    rewrite_idioms(model);
    return model;
  }

 private:
  /// What holds for the nodes of the model, or for those of one call of a function.
  struct Scope {
    int64_t opset;
    ops::Attributes attributes;
    std::vector<std::string> open_calls;
  };

  void count_node(size_t bytes) {
    nodes_ += 1 + bytes / bytes_per_node;
    require<UnsupportedError>(nodes_ <= max_nodes, "{} too many nodes: the limit is {}",
                              calls_ == 0 && scope_.open_calls.empty()
                                  ? "the model has"
                                  : "the model's functions expand to",
                              max_nodes);
  }

  void inline_calls(ops::Model& model, int depth) {
    if (functions_.empty()) return;
    for (ops::Operation& node : std::exchange(model.operations, {})) {
      const auto found = functions_.find(function_name(node.domain, node.type));
      if (found == functions_.end()) {
        model.operations.push_back(std::move(node));
        continue;
      }
      try {
        ops::Model body = read_call(node, found->second, depth + 1);
        for (const ops::Operation& inner : body.operations)
          count_node(node.name.size() + footprint(inner));
        inline_call(node, found->second, std::move(body), calls_++, model);
      } catch (const Error&) {
        rethrow_with_context(message("node '{}' ({})", node.name, node.type));
      }
    }
  }

  ops::Model read_call(const ops::Operation& call, const Function& function, int depth) {
    require(!contains(scope_.open_calls, function.name), "the function '{}' is recursive",
            function.name);
    require(depth <= max_nesting, "functions are nested more than {} deep", max_nesting);
    require<UnsupportedError>(bodies_of(call).empty(), "a function cannot be passed a graph");
    count_node(function.header_bytes + footprint(function.inputs));
    Scope callee = {default_opset(function.opsets).value_or(scope_.opset),
                    {},
                    concatenated(scope_.open_calls, {function.name})};
    Scope caller = std::exchange(scope_, std::move(callee));
    ops::Operation arguments = call;
    ops::Operation defaults;
    for (const Bytes bytes : function.default_attributes) read_attribute(bytes, depth, defaults);
    require<UnsupportedError>(bodies_of(defaults).empty(), "a function cannot be passed a graph");
    arguments.attributes.merge(defaults.attributes);
    scope_.attributes = std::move(arguments.attributes);

    ops::Model body;
    for (const Bytes bytes : function.nodes) body.operations.push_back(read_node(bytes, depth));
    upgrade(body, scope_.opset);
    inline_calls(body, depth);
    scope_ = std::move(caller);
    return body;
  }

  static void add_initializer(ops::Model& model, const NamedArray& tensor) {
    require(model.initializers.emplace(tensor.name, tensor.array).second,
            "the initializer '{}' is defined more than once", tensor.name);
  }

  ops::Operation read_node(Bytes bytes, int depth) {
    ops::Operation node;
    std::string overload;
    for (Message message(bytes); const auto field = message.next();) {
      switch (field->number()) {
        case 1: node.inputs.push_back(field->text()); break;
        case 2: node.outputs.push_back(field->text()); break;
        case 3: node.name = field->text(); break;
        case 4: node.type = field->text(); break;
        case 5: read_attribute(field->bytes(), depth, node); break;
        case 7: node.domain = domain_of(*field); break;
        case 8: overload = field->text(); break;
        default: break;
      }
    }
    if (!overload.empty()) node.type += ":" + overload;
    require(!node.outputs.empty(), "node '{}' ({}) has no outputs", node.name, node.type);
    if (node.name.empty()) node.name = node.type + ":" + node.outputs[0];
    node.name = node.name.substr(0, max_name_bytes);
    count_node(scope_.open_calls.empty() ? 0 : std::max(bytes.size(), footprint(node)));
    return node;
  }

  void read_attribute(Bytes bytes, int depth, ops::Operation& node) {
    std::string name;
    int64_t type = 0;
    std::vector<int64_t> integers;
    std::vector<std::byte> floats;
    std::vector<std::string> strings;
    Bytes nested;
    std::string reference;
    for (Message message(bytes); const auto field = message.next();) {
      switch (field->number()) {
        case 1: name = field->text(); break;
        case 2:
        case 7: field->append_fixed(sizeof(float), floats); break;
        case 3:
        case 8: field->append_integers(integers); break;
        case 4:
        case 9: strings.push_back(field->text()); break;
        case 5:
        case 6:
        case 22: nested = field->bytes(); break;
        case 20: type = field->integer(); break;
        case 21: reference = field->text(); break;
        default: break;
      }
    }
    if (!reference.empty()) {
      require(!scope_.open_calls.empty(), "the attribute '{}' refers to '{}' outside a function",
              name, reference);
      // If the call has none either, the operator's own default holds.
      const auto found = scope_.attributes.find(reference);
      if (found != scope_.attributes.end()) node.attributes[name] = found->second;
      return;
    }
    // A writer may leave out a value that is zero or empty.
    switch (type) {
      case 1: node.attributes[name] = floats.empty() ? 0.0 : to_reals(floats).back(); break;
      case 2: node.attributes[name] = integers.empty() ? 0 : integers.back(); break;
      case 3: node.attributes[name] = strings.empty() ? "" : strings.back(); break;
      case 4: node.attributes[name] = tensors_.read(nested).array; break;
      case 5:
        node.attributes[name] = std::make_shared<const ops::Model>(read_graph(nested, depth + 1));
        break;
      case 6: node.attributes[name] = to_reals(floats); break;
      case 7: node.attributes[name] = integers; break;
      case 8: node.attributes[name] = strings; break;
      case 11: node.attributes[name] = read_sparse(nested, tensors_).array; break;
      default: require(type != 0, "the attribute '{}' has no type", name);
    }
  }

  TensorReader tensors_;
  std::map<std::string, Function> functions_;
  Scope scope_;
  int64_t calls_ = 0;
  size_t nodes_ = 0;
};

/// Recognises what is commonly saved under a model's name by mistake.
void refuse_other_formats(Bytes bytes) {
  require(!bytes.empty(), "the file is empty");
  const std::string_view text(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  const auto refuse_if = [](bool matches, std::string_view what) {
    require(!matches, "not an ONNX file: it is {}", what);
  };
  refuse_if(text.starts_with("version https://git-lfs"), "a Git LFS pointer (try `git lfs pull`)");
  refuse_if(text.starts_with('<'), "a web page or other HTML");
  refuse_if(text.starts_with("PK\3\4"), "a zip archive, such as a PyTorch checkpoint");
  refuse_if(text.starts_with("GGUF"), "a GGUF file");
  refuse_if(text.starts_with("\x93NUMPY"), "a NumPy array");
  refuse_if(text.size() > 8 && text.substr(4).starts_with(std::string_view("\0\0\0\0{", 5)),
            "a safetensors file, which holds weights but no graph");
}

}  // namespace

ops::Model read_model(const SharedBytes& file, const std::optional<std::filesystem::path>& folder) {
  refuse_other_formats(file.bytes);
  std::optional<Bytes> graph;
  std::vector<Bytes> imports;
  std::vector<Bytes> functions;
  for (Message message(file.bytes); const auto field = message.next();) {
    if (field->number() == 7) graph = field->bytes();
    if (field->number() == 8) imports.push_back(field->bytes());
    if (field->number() == 25) functions.push_back(field->bytes());
  }
  require(graph.has_value(), "not an ONNX file: it has no graph");
  require(!imports.empty(), "not a valid ONNX file: it names no opset, so it may be truncated");

  GraphReader reader(TensorReader(file.owner, folder),
                     default_opset(imports).value_or(newest_opset), functions);
  ops::Model model = reader.read_graph(graph.value(), 0);
  require(!model.outputs.empty(), "the model has no outputs");
  for (const Port& input : model.inputs) {
    require(input.dtype.has_value(), "input '{}' has no element type", input.name);
  }
  return model;
}

}  // namespace pumice::onnx
