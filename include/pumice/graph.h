// Models: read from ONNX files, or built operator by operator.
#pragma once

#include <cstddef>
#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "pumice/port.h"
#include "pumice/value.h"

#pragma GCC visibility push(default)
namespace pumice {

using Operands = std::vector<Operand>;
/// By their names in ONNX. An input may be given by its name here too, such as ReduceSum's "axes".
using Attributes = std::map<std::string, Operand>;

/// What to call an operator and its result. Set members by name.
struct Labels {
  /// Names the axes of the first result. By default they keep the names that they came with.
  Layout layout = {};
  /// For messages, Options::keep_fp32 and Session::explain. By default such as "Conv_3".
  std::string name = {};
};

struct Reduction {
  /// "sum", "product", "min" or "max".
  std::string combine = "sum";
  /// All of them, if unset.
  std::optional<std::vector<int64_t>> axes = {};
  bool keepdims = false;
};

/// A model: operators, weights, and named inputs and outputs.
///
/// Each call that adds to it is checked at once. One that fails throws ModelError, LayoutError or
/// UnsupportedError, and adds nothing. A copy, such as a Session takes, does not see later calls.
/// One thread at a time may add to it.
class Graph {
 public:
  Graph();
  Graph(const Graph& other);
  Graph(Graph&& other) noexcept = default;
  Graph& operator=(const Graph& other);
  Graph& operator=(Graph&& other) noexcept = default;
  ~Graph() = default;

  const std::vector<Port>& inputs() const;
  const std::vector<Port>& outputs() const;

  Value input(const std::string& name, const ValueType& type);
  /// Shares the array's elements, which must not change afterwards.
  Value constant(const Array& array, const Layout& layout = {});
  /// `layout` may pack or align the value's axes and name those that have no name, but not reorder
  /// them.
  void output(const std::string& name, const Value& value, const Layout& layout = {});

  /// The first result of any of ONNX's operators, in its newest form.
  Value op(const std::string& type, const Operands& inputs, const Attributes& attributes = {},
           const Labels& labels = {});
  /// Its first `count` results. By default those that are not optional.
  Values op_results(const std::string& type, const Operands& inputs,
                    const Attributes& attributes = {}, std::optional<size_t> count = {},
                    const Labels& labels = {});

  /// `function` of the elements of `inputs`, broadcast together. It is called once, with scalars
  /// that stand for the elements, and returns one scalar made of them by element-wise operators.
  Value map(const Function& function, const Values& inputs, const Labels& labels = {});
  /// The same, combined over axes.
  Value reduce(const Function& function, const Values& inputs, const Reduction& reduction,
               const Labels& labels = {});

  /// Checks what no single call can: that there is an output, and that some sizes of the named
  /// dimensions suit all the operators at once. Then verifies the primitives that they lower to.
  void verify() const;

 private:
  friend struct GraphAccess;
  explicit Graph(std::shared_ptr<drafting::Draft> draft) : draft_(std::move(draft)) {}

  std::shared_ptr<drafting::Draft> draft_;
};

/// For people: every value with its type and layout, and the operator that makes it.
std::string to_string(const Graph& graph);

/// Reads an ONNX file. The file and its external data are mapped, not copied, and must not change
/// while the Graph or a Session made from it lives. Nothing can be added to the Graph.
/// Throws ModelError if it is not a valid model, and UnsupportedError with a list of all the
/// operators that pumice lacks.
Graph load_onnx(const std::filesystem::path& path);

/// The same for a model in memory, which is copied. It cannot have external data.
Graph parse_onnx(std::span<const std::byte> bytes);

}  // namespace pumice
#pragma GCC visibility pop
