// The kernel of a job, written for its share of the device.
#pragma once

#include <span>
#include <vector>

#include "kernels/generate.h"
#include "runtime/schedule.h"

namespace pumice::runtime {

/// Ranks the job's tiles once, however many of them are tried. The graph and the sizes must outlive
/// it. Threads may share it.
class JobWriter {
 public:
  JobWriter(const ir::Graph& graph, const Job& job, Target target, std::span<const Sym> sizes);

  size_t tile_count() const { return tiles_.size(); }
  /// With the tile at that place in the ranking, or with the best if there are too few.
  kernels::Generated generate(size_t tile) const;
  /// With the job's own tile.
  kernels::Generated generate() const { return generate(job_.tile); }

 private:
  kernels::Task task() const { return {graph_, graph_.nodes[job_.node], target_, sizes_}; }

  const ir::Graph& graph_;
  Job job_;
  Target target_;
  std::span<const Sym> sizes_;
  std::vector<kernels::Tile> tiles_;
};

}  // namespace pumice::runtime
