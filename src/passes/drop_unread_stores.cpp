#include "passes/passes.h"

namespace pumice::passes {

void drop_unread_stores(ir::Graph& graph) {
  graph.prune_and_sort();
  std::vector<bool> is_read(graph.values.size());
  for (const ir::ValueId id : graph.outputs) is_read[id] = true;
  for (auto node = graph.nodes.rbegin(); node != graph.nodes.rend(); ++node) {
    std::erase_if(node->stores, [&](const ir::Store& store) { return !is_read[store.value]; });
    if (node->stores.empty()) continue;
    for (const ir::ValueId id : node->inputs()) is_read[id] = true;
  }
  std::erase_if(graph.nodes, [](const ir::Node& node) { return node.stores.empty(); });
}

}  // namespace pumice::passes
