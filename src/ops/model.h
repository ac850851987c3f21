// The graph of operators: a model as its author wrote it, in the newest form of each operator.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "pumice/array.h"
#include "pumice/port.h"

namespace pumice::ops {

class Builder;
class Call;
struct Model;
struct Results;

/// The whole definition of an operator: it checks the call, and builds the outputs from primitives,
/// which gives their shapes too.
using Lowering = std::function<Results(Builder&, const Call&)>;

using Attribute =
    std::variant<int64_t, double, std::string, std::vector<int64_t>, std::vector<double>,
                 std::vector<std::string>, Array, std::shared_ptr<const Model>>;
using Attributes = std::map<std::string, Attribute, std::less<>>;

struct Operation {
  std::string type;                 ///< ONNX's name, such as "Conv".
  std::string domain;               ///< Empty for ONNX's own.
  std::string name;                 ///< Never empty.
  std::vector<std::string> inputs;  ///< An empty name is an optional input left out.
  std::vector<std::string> outputs;
  Attributes attributes;

  // Only the graph builder sets these.

  /// If set, it stands in for the registry's.
  Lowering lowering = {};
  /// For each input and each output, the names of its axes, as in ir::Type.
  std::vector<std::string> input_axes = {};
  std::vector<std::string> output_axes = {};
};

struct Model {
  std::vector<Port> inputs;
  std::vector<Port> outputs;
  std::map<std::string, Array> initializers;
  std::vector<Operation> operations;  ///< Producers before consumers.
  /// Initializers that are declared as inputs too, so that a run may give other values for them.
  std::vector<Port> overridable;
  /// Every value is an output, to compare devices. One that is no tensor comes out as an empty one.
  bool is_probed = false;
  /// Set if it is a Sketch, which must be one kernel: the Options::device that it was checked for.
  std::optional<std::string> sketched_for = {};
};

/// Its name in the registry: the type, after "domain::" unless it is ONNX's own.
std::string qualified_type(const Operation& operation);

/// The graphs in its attributes.
std::vector<const Model*> bodies_of(const Operation& operation);

/// The element type that has this number in ONNX. Throws UnsupportedError if pumice has none.
DType dtype_from_onnx(int64_t code);
int64_t onnx_code_of(DType dtype);

/// Such as "float32[batch, 3, 224, 224]".
std::string describe(const Port& port);

}  // namespace pumice::ops
