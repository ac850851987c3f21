#include "runtime/kernel_cache.h"

#include <map>

#include "base/error.h"
#include "base/lists.h"
#include "base/parallel.h"
#include "ir/print.h"
#include "runtime/job_writer.h"

namespace pumice::runtime {

std::vector<const CompiledKernel*> KernelCache::get(const ir::Graph& graph,
                                                    std::span<const Job> jobs,
                                                    std::span<const Sym> sizes) {
  std::vector<Fingerprint> keys;
  std::map<Fingerprint, Job> missing;
  for (const Job& job : jobs) {
    const ir::Node& n = graph.nodes[job.node];
    keys.push_back(Fingerprint::of(kernels::kernel_key(graph, n), job.compute_units, job.tile));
    if (kernels::reads_sizes(graph, n)) keys.back().add(sizes);
    const std::scoped_lock lock(mutex_);
    if (!kernels_.contains(keys.back())) missing.emplace(keys.back(), job);
  }

  const std::vector work(missing.begin(), missing.end());
  std::vector<CompiledKernel> compiled(work.size());
  parallel_for(work.size(), [&](size_t i) {
    const Job& job = work[i].second;
    try {
      const auto [kernel, family, schedule] =
          JobWriter(graph, job, device_.target, sizes).generate();
      compiled[i] = {device_.device->compile(kernel, device_.target.features, disk_), family,
                     schedule};
    } catch (const Error&) {
      rethrow_with_context(
          message("the kernel for {}", source_names(graph, graph.nodes[job.node])));
    }
  });
  const std::scoped_lock lock(mutex_);
  for (size_t i = 0; i < work.size(); ++i) kernels_.emplace(work[i].first, std::move(compiled[i]));
  return map_each(
      keys, [&](const Fingerprint& key) -> const CompiledKernel* { return &kernels_.at(key); });
}

}  // namespace pumice::runtime
