#include "passes/one_kernel.h"

#include "base/error.h"
#include "base/lists.h"
#include "ir/print.h"

namespace pumice::passes {
namespace {

std::string describe(const ir::Graph& graph, const ir::Node& node) {
  return node.sources.empty() ? "a copy" : to_text(source_names(graph, node));
}

}  // namespace

void require_one_kernel(const ir::Graph& graph) {
  const std::vector<bool> is_fixed = graph.fixed_values();
  const ir::Node* first = nullptr;
  for (const ir::Node& node : graph.nodes) {
    if (is_fixed[node.stores[0].value]) continue;
    if (first == nullptr) {
      first = &node;
      continue;
    }
    std::string reason = "they do not run over the same elements";
    for (const ir::ValueId id : first->outputs()) {
      if (!contains(node.inputs(), id)) continue;
      reason = graph.values[id].kept_because;
      if (reason.empty()) reason = "the second needs another layout or storage";
    }
    fail<UnsupportedError>("a sketch must be one kernel, but {} and {} are two: {}",
                           describe(graph, *first), describe(graph, node), reason);
  }
}

}  // namespace pumice::passes
