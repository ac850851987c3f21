// The pipelines of one Session. Equal kernels, such as those of a model's layers, compile once.
#pragma once

#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "kernels/generate.h"
#include "runtime/devices.h"
#include "runtime/schedule.h"

namespace pumice::runtime {

struct CompiledKernel {
  std::unique_ptr<device::Pipeline> pipeline;
  kernels::Family family;
  std::string schedule;
};

class KernelCache {
 public:
  KernelCache(const OpenDevice& device, device::DiskCache disk)
      : device_(device), disk_(std::move(disk)) {}

  /// The kernels of these jobs. The new ones are generated and compiled on all cores. Threads
  /// may call this at the same time.
  std::vector<const CompiledKernel*> get(const ir::Graph& graph, std::span<const Job> jobs,
                                         std::span<const Sym> sizes);

  const device::DiskCache& disk() const { return disk_; }
  int64_t size() const { return std::ssize(kernels_); }

 private:
  const OpenDevice& device_;
  device::DiskCache disk_;
  std::mutex mutex_;
  FingerprintMap<CompiledKernel> kernels_;
};

}  // namespace pumice::runtime
