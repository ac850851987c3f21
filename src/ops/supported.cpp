// Finds all the operators that have no lowering, so that one error can list them.
#include "base/lists.h"
#include "ops/call.h"
#include "ops/lower.h"
#include "ops/signatures.h"

namespace pumice::ops {
namespace {

using NodesByOperator = std::map<std::string, std::vector<std::string>>;

/// A lowering reads only the inputs that it knows, and would pass over the others in silence.
void require_no_extra_inputs(const Operation& operation, const Signature* signature) {
  if (signature == nullptr || signature->is_variadic) return;
  for (size_t i = signature->inputs.size(); i < operation.inputs.size(); ++i) {
    require(operation.inputs[i].empty(), "node '{}' ({}) has {} inputs, but takes at most {}",
            operation.name, operation.type, operation.inputs.size(), signature->inputs.size());
  }
}

void collect_unsupported(const Model& model, NodesByOperator& missing) {
  for (const Operation& operation : model.operations) {
    const std::string type = qualified_type(operation);
    if (!registry().contains(type)) missing[type].push_back("'" + operation.name + "'");
    require_no_extra_inputs(operation, find_signature(type));
    for (const Model* body : bodies_of(operation)) collect_unsupported(*body, missing);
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

}  // namespace pumice::ops
