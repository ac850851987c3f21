#include "runtime/schedule.h"

#include <algorithm>

namespace pumice::runtime {

Levels schedule(const ir::Graph& graph, const std::vector<bool>& is_fixed) {
  Levels levels;
  std::vector<size_t> ready_at(graph.values.size());
  for (int node = 0; node < std::ssize(graph.nodes); ++node) {
    const ir::Node& n = graph.nodes[node];
    if (is_fixed[n.stores[0].value]) continue;
    size_t level = 0;
    for (const ir::ValueId id : n.inputs()) level = std::max(level, ready_at[id]);
    for (const ir::ValueId id : n.outputs()) ready_at[id] = level + 1;
    levels.resize(std::max(levels.size(), level + 1));
    levels[level].push_back(node);
  }
  return levels;
}

}  // namespace pumice::runtime
