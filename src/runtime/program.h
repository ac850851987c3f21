// A graph of kernels, ready to run at any sizes in its range: pipelines, memory and a recording.
#pragma once

#include <map>
#include <memory>
#include <span>
#include <vector>

#include "runtime/arena.h"
#include "runtime/weights.h"

namespace pumice::runtime {

class Program {
 public:
  struct Step {
    Job job;
    const CompiledKernel* kernel;
  };

  /// `graph` has been through the passes. `sizes` are its size variables.
  Program(ir::Graph graph, Syms sizes, const OpenDevice& device, KernelCache& kernels,
          WeightStore& weights);

  /// One submit: copies the inputs and the sizes in, runs every kernel, and copies the outputs out.
  std::vector<Array> run(std::span<const Array> inputs, const Sizes& sizes);

  /// The kernels alone, on the tensors that the last run left on the device.
  std::unique_ptr<device::Recording> record_kernels(device::Timing timing) const;

  const ir::Graph& graph() const { return graph_; }
  const Syms& sizes() const { return sizes_; }
  /// In the order they run.
  const std::vector<Step>& steps() const { return steps_; }
  const std::vector<device::Command>& dispatches() const { return dispatches_; }
  int64_t barriers() const { return recording_->barriers(); }
  /// Of the values between kernels.
  const MemoryPlan& activations() const { return activations_.plan(); }
  /// Unset for a value that is not among those.
  std::optional<MemoryPlan::Place> place_of(ir::ValueId id) const;

 private:
  void place_activations(const std::vector<std::vector<int>>& levels);
  void place_edges();
  void record();

  ir::Graph graph_;
  Syms sizes_;
  const OpenDevice& device_;
  std::vector<Step> steps_;
  std::vector<int> checking_nodes_;
  std::map<ir::ValueId, device::Span> spans_;
  std::map<ir::ValueId, size_t> tenant_of_;
  Arena activations_;
  // What crosses to the device (sizes, statuses, inputs), and back (statuses, outputs), has the
  // same offsets on both sides, so that one copy moves it all.
  Arena edges_;
  Arena uploads_;
  Arena downloads_;
  std::vector<device::Command> dispatches_;
  std::unique_ptr<device::Recording> recording_;
};

}  // namespace pumice::runtime
