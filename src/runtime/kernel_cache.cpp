#include "runtime/kernel_cache.h"

#include <map>

#include "base/error.h"
#include "base/lists.h"
#include "base/parallel.h"
#include "ir/print.h"

namespace pumice::runtime {

std::vector<const CompiledKernel*> KernelCache::get(const ir::Graph& graph,
                                                    std::span<const int> nodes,
                                                    std::span<const Sym> sizes) {
  std::vector<Fingerprint> keys;
  std::map<Fingerprint, const ir::Node*> missing;
  for (const int node : nodes) {
    const ir::Node& n = graph.nodes[node];
    keys.push_back(kernels::kernel_key(graph, n));
    if (kernels::reads_sizes(graph, n)) keys.back().add(sizes);
    if (!kernels_.contains(keys.back())) missing.emplace(keys.back(), &n);
  }

  const std::vector work(missing.begin(), missing.end());
  std::vector<CompiledKernel> compiled(work.size());
  parallel_for(work.size(), [&](size_t i) {
    const ir::Node& node = *work[i].second;
    try {
      const auto [kernel, family, schedule] =
          kernels::generate({graph, node, device_.target, sizes});
      compiled[i] = {device_.device->compile(kernel, device_.target.features), family, schedule};
    } catch (const Error&) {
      rethrow_with_context(message("the kernel for {}", source_names(graph, node)));
    }
  });
  for (size_t i = 0; i < work.size(); ++i) kernels_.emplace(work[i].first, std::move(compiled[i]));
  return map_each(
      keys, [&](const Fingerprint& key) -> const CompiledKernel* { return &kernels_.at(key); });
}

}  // namespace pumice::runtime
