#include "ops/lower.h"

#include <unordered_map>

#include "base/lists.h"
#include "ops/call.h"

namespace pumice::ops {
namespace {

using Scope = std::unordered_map<std::string, Tensor>;
using NodesByOperator = std::map<std::string, std::vector<std::string>>;

void collect_unsupported(const Model& model, NodesByOperator& missing) {
  for (const Operation& operation : model.operations) {
    const std::string type =
        operation.domain.empty() ? operation.type : operation.domain + "::" + operation.type;
    if (!registry().contains(type)) missing[type].push_back("'" + operation.name + "'");
    for (const auto& [name, attribute] : operation.attributes) {
      const auto* body = std::get_if<std::shared_ptr<const Model>>(&attribute);
      if (body != nullptr) collect_unsupported(**body, missing);
    }
  }
}

void lower_operation(Builder& builder, const Operation& operation, Scope& scope) {
  const Call call(operation, map_each(operation.inputs, [&](const std::string& name) {
                    return name.empty() ? std::nullopt : std::optional(scope.at(name));
                  }));
  const Tensors results = registry().at(operation.type)(builder, call).tensors;
  for (size_t i = 0; i < operation.outputs.size(); ++i) {
    if (!call.wants_output(i)) continue;
    require<UnsupportedError>(i < results.size(), "output {} is not supported", i);
    scope.emplace(operation.outputs[i], results[i]);
  }
}

}  // namespace

void require_supported(const Model& model) {
  NodesByOperator missing;
  collect_unsupported(model, missing);
  if (missing.empty()) return;
  constexpr size_t most_named = 8;
  std::string list;
  for (const auto& [type, nodes] : missing) {
    const size_t named = std::min(nodes.size(), most_named);
    list += message("\n  {}: node{} {}", type, nodes.size() > 1 ? "s" : "",
                    join(sublist(nodes, 0, named)));
    if (named < nodes.size()) list += message(" and {} more", nodes.size() - named);
  }
  fail<UnsupportedError>("the model uses operators that are not supported:{}", list);
}

Lowered lower(const Model& model, const Example& example, const std::set<std::string>& keep_fp32) {
  const std::vector<Array> placeholders(model.inputs.size());
  const bool has_contents = example.inputs.size() == model.inputs.size();
  Builder builder(example.sizes, has_contents ? example.inputs : placeholders, has_contents);
  Scope scope;
  for (size_t i = 0; i < model.inputs.size(); ++i) {
    const Port& port = model.inputs[i];
    scope.emplace(port.name, builder.input(port.name, port.dtype.value(), example.shapes[i]));
  }
  for (const auto& [name, array] : model.initializers) {
    scope.emplace(name, builder.constant(array, name));
  }
  for (const Operation& operation : model.operations) {
    builder.begin_operator(operation.name, keep_fp32.contains(operation.name));
    try {
      lower_operation(builder, operation, scope);
    } catch (const Error&) {
      rethrow_with_context(message("node '{}' ({})", operation.name, operation.type));
    }
  }
  for (const Port& port : model.outputs) {
    const Tensor& tensor = scope.at(port.name);
    require(port.dtype.value_or(tensor.dtype()) == tensor.dtype(),
            "output '{}' is declared as {}, but the model computes {}", port.name, describe(port),
            tensor.dtype());
    builder.output(port.name, tensor);
  }
  auto [graph, assumptions] = std::move(builder).finish();
  return {std::move(graph), std::move(assumptions)};
}

}  // namespace pumice::ops
