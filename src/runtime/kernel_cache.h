// The pipelines of one Session. Equal kernels, such as those of a model's layers, compile once.
#pragma once

#include <memory>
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

/// A job's kernel, written for its share of the target.
kernels::Generated generate(const ir::Graph& graph, const Job& job, Target target,
                            std::span<const Sym> sizes);

class KernelCache {
 public:
  explicit KernelCache(const OpenDevice& device) : device_(device) {}

  /// The kernels of these jobs. The new ones are generated and compiled on all cores.
  std::vector<const CompiledKernel*> get(const ir::Graph& graph, std::span<const Job> jobs,
                                         std::span<const Sym> sizes);

  int64_t size() const { return std::ssize(kernels_); }

 private:
  const OpenDevice& device_;
  FingerprintMap<CompiledKernel> kernels_;
};

}  // namespace pumice::runtime
