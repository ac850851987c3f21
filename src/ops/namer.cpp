#include "ops/namer.h"

#include "base/lists.h"
#include "ir/notation.h"
#include "ir/walk.h"
#include "ops/channels.h"

namespace pumice::ops {
namespace {

/// ONNX's tensors of the ranks that have usual letters get one for every axis.
std::string completed(const Tensor& tensor, std::string names) {
  if (ir::onnx_axis_names(tensor.rank()).empty()) return names;
  return ir::axis_letters({.shape = tensor.shape(), .axis_names = std::move(names)});
}

/// Whether each axis of `load` runs with the same axis of `store`, or is broadcast along it.
bool is_in_step(const ir::Expr& load, const ir::Store& store) {
  const std::optional<Syms> index = ir::index_syms(load.args());
  return index && std::ranges::equal(*index, store.index,
                                     [](const Sym& a, const Sym& b) { return a == b || a == 0; });
}

/// Names what is no operator's input or result: a step within one, or the copy that is an output.
void share_names(ir::Graph& graph, const ir::Node& node) {
  const ir::Store& store = node.stores[0];
  std::string& stored = graph.values[store.value].type.axis_names;
  for (const ir::Expr& load : ir::loads_in(node.expressions())) {
    std::string& loaded = graph.values[load.value()].type.axis_names;
    if (stored.empty() == loaded.empty() || !is_in_step(load, store)) continue;
    if (loaded.empty()) loaded = stored;
    if (node.sources.empty()) stored = loaded;
  }
}

}  // namespace

void Namer::note(Builder& b, const Operation& operation, const Call& call, const Results& results) {
  const Tensors tensors = results.form == Form::tensor ? results.tensors : Tensors();
  if (operation.output_axes.empty()) {
    note_implied(b, operation, call, tensors);
  } else {
    note_declared(operation, call, tensors);
  }
}

void Namer::note_declared(const Operation& operation, const Call& call, const Tensors& results) {
  const auto declare = [&](const Tensor& tensor, const std::string& names) {
    if (names.find_first_not_of('*') == std::string::npos) return;
    require<LayoutError>(std::ssize(names) == tensor.rank(), "the axes {} do not fit the shape {}",
                         names, tensor.shape());
    name(tensor, names);
  };
  for (size_t i = 0; i < call.input_count(); ++i) {
    if (call.has_input(i)) declare(call.input(i), operation.input_axes[i]);
  }
  for (size_t i = 0; i < std::min(results.size(), call.output_count()); ++i) {
    declare(results[i], operation.output_axes[i]);
  }
}

void Namer::note_implied(Builder& b, const Operation& operation, const Call& call,
                         const Tensors& results) {
  NamedInputs inputs(call.input_count());
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (!call.has_input(i)) continue;
    const Tensor& x = call.input(i);
    const std::string expected = expected_names(operation, i, x.rank());
    const std::string& known = name(x, completed(x, expected));
    inputs[i] = {x.shape(), expected.empty() ? known : expected};
    if (b.is_constant(x)) inputs[i].constant = b.contents(x);
  }
  for (const Tensor& result : results) {
    name(result, completed(result, result_names(operation, inputs, result.shape())));
  }
}

const std::string& Namer::name(const Tensor& tensor, std::string names) {
  names.resize(tensor.rank(), '*');
  return names_.try_emplace(tensor.id(), std::move(names)).first->second;
}

void Namer::name_values(ir::Graph& graph) const {
  for (const auto& [id, names] : names_) {
    if (names.find_first_not_of('*') != std::string::npos) graph.values[id].type.axis_names = names;
  }
  for (auto node = graph.nodes.rbegin(); node != graph.nodes.rend(); ++node) {
    share_names(graph, *node);
  }
}

}  // namespace pumice::ops
