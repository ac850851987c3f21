// Choosing tiles by measurement, where the cost model only estimates.
#pragma once

#include <span>
#include <vector>

#include "device/disk_cache.h"
#include "runtime/devices.h"
#include "runtime/schedule.h"

namespace pumice::runtime {

/// The jobs are those of one graph, whose size variables are `sizes`.
class Tuner {
 public:
  Tuner(const OpenDevice& device, device::DiskCache disk, const ir::Graph& graph,
        std::span<const Sym> sizes)
      : device_(device), disk_(std::move(disk)), graph_(graph), sizes_(sizes) {}

  /// Gives the jobs the tiles that were measured before. Returns whether none is left to measure.
  bool recall(std::span<Job> jobs) const;

  /// Gives the jobs their fastest tiles, and remembers those. `dispatches` has one for each job,
  /// with arguments that a run has filled; they are replayed many times.
  void measure(std::span<Job> jobs, std::span<const device::Command> dispatches) const;

 private:
  Fingerprint key_of(const Job& job) const;

  const OpenDevice& device_;
  device::DiskCache disk_;
  const ir::Graph& graph_;
  std::span<const Sym> sizes_;
};

}  // namespace pumice::runtime
