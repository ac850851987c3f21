#include "runtime/job_writer.h"

namespace pumice::runtime {

JobWriter::JobWriter(const ir::Graph& graph, const Job& job, Target target,
                     std::span<const Sym> sizes)
    : graph_(graph), job_(job), target_(std::move(target)), sizes_(sizes) {
  target_.compute_units = job.compute_units;
  tiles_ = kernels::candidate_tiles(task());
}

kernels::Generated JobWriter::generate(size_t tile) const {
  return kernels::generate(task(),
                           tile < tiles_.size() ? std::optional(tiles_[tile]) : std::nullopt);
}

}  // namespace pumice::runtime
