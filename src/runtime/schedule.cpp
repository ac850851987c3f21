#include "runtime/schedule.h"

#include <algorithm>
#include <cmath>

namespace pumice::runtime {

Levels schedule(const ir::Graph& graph, const std::vector<bool>& is_fixed) {
  Levels levels;
  const std::vector<int> depths = graph.depths();
  for (int node = 0; node < std::ssize(graph.nodes); ++node) {
    if (is_fixed[graph.nodes[node].stores[0].value]) continue;
    levels.resize(std::max<size_t>(levels.size(), depths[node] + 1));
    levels[depths[node]].push_back(node);
  }
  return levels;
}

std::vector<Job> share_device(const ir::Graph& graph, const Levels& levels, int64_t compute_units) {
  constexpr int64_t most_sharers = 4;
  const auto work_of = [&](int node) {
    const ir::Node& n = graph.nodes[node];
    if (n.kind != ir::Node::Kind::contract) return 0.0;
    return n.products * static_cast<double>(product(extents_of(n.axes)).range().hi) *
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
