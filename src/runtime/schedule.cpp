#include "runtime/schedule.h"

#include <algorithm>
#include <cmath>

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

std::vector<Job> share_device(const ir::Graph& graph, const Levels& levels, int64_t compute_units) {
  constexpr int64_t most_sharers = 4;
  const auto work_of = [&](int node) {
    const ir::Node& n = graph.nodes[node];
    if (n.kind != ir::Node::Kind::contract) return 0.0;
    return static_cast<double>(product(extents_of(n.axes)).range().hi) *
           static_cast<double>(product(extents_of(n.inner)).range().hi);
  };
  std::vector<Job> jobs;
  for (const std::vector<int>& level : levels) {
    double total = 0;
    for (const int node : level) total += work_of(node);
    for (const int node : level) {
      const int64_t sharers =
          work_of(node) > 0 ? std::min<int64_t>(std::llround(total / work_of(node)), most_sharers)
                            : 1;
      jobs.push_back({node, std::max<int64_t>(compute_units / sharers, 1)});
    }
  }
  return jobs;
}

}  // namespace pumice::runtime
