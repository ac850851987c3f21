// Finds all the operators that have no lowering, so that one error can list them.
#include "base/lists.h"
#include "ops/call.h"
#include "ops/lower.h"

namespace pumice::ops {
namespace {

using NodesByOperator = std::map<std::string, std::vector<std::string>>;

void collect_unsupported(const Model& model, NodesByOperator& missing) {
  for (const Operation& operation : model.operations) {
    const std::string type = qualified_type(operation);
    if (!registry().contains(type)) missing[type].push_back("'" + operation.name + "'");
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
