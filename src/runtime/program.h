// A graph of kernels, ready to run at any sizes in its range: pipelines, memory and recordings.
#pragma once

#include <list>
#include <map>
#include <memory>
#include <span>
#include <vector>

#include "device/submits.h"
#include "runtime/operand.h"
#include "runtime/staging.h"
#include "runtime/weights.h"

namespace pumice::runtime {

/// A run for somebody else to submit, and what must live until it has ended.
struct Prepared {
  std::vector<device::Command> commands;
  std::vector<std::shared_ptr<const void>> owners;
};

class Program {
 public:
  struct Step {
    Job job;
    const CompiledKernel* kernel;
  };

  /// The graph's inputs and outputs, encoded as it has them. Kernels use those with a backing where
  /// they are. An output with `host` is copied there.
  struct Edges {
    std::vector<const Operand*> inputs;
    std::span<Operand> outputs;
    /// As in a Call.
    std::function<void()> before_writing = {};

    size_t size() const { return inputs.size() + outputs.size(); }
    const Operand& operator[](size_t i) const {
      return i < inputs.size() ? *inputs[i] : outputs[i - inputs.size()];
    }
  };

  /// `graph` has been through the passes. `sizes` are its size variables. If it `tunes`, the first
  /// run measures the tiles that were not measured before.
  Program(ir::Graph graph, Syms sizes, const OpenDevice& device, KernelCache& kernels,
          WeightStore& weights, bool tunes);

  /// One submit, unless that would be long. It is recorded when these backings first meet.
  void run(const Edges& edges, const Sizes& sizes);
  /// The same commands, with nothing coming back to the host.
  Prepared prepare(const Edges& edges, const Sizes& sizes) const;

  /// The kernels alone, on what the last run staged. Zeros stand in for its backings, which are
  /// not ours to touch again.
  std::shared_ptr<device::Recording> record_kernels(device::Timing timing) const;

  const ir::Graph& graph() const { return graph_; }
  const Syms& sizes() const { return sizes_; }
  /// In the order they run.
  const std::vector<Step>& steps() const { return steps_; }
  int64_t barriers() const { return barriers_; }
  /// Of the values between kernels.
  const MemoryPlan& activations() const { return activations_.plan(); }
  /// Unset for a value that is not among those.
  std::optional<MemoryPlan::Place> place_of(ir::ValueId id) const;

 private:
  struct Launch {
    /// For each edge: its backing's serial, or else whether it is on the host.
    std::vector<int64_t> key;
    std::shared_ptr<const Staging> staging;
    device::Submits submits;
    Budget::Charge charge;
  };

  // The slots that follow those of the edges.
  size_t sizes_slot() const { return edges_.size(); }
  size_t status_slot(size_t check) const { return sizes_slot() + 1 + check; }

  void place_activations(const Levels& levels);
  void write_dispatches(std::map<ir::ValueId, device::Span> spans);
  std::vector<Staging::Slot> slots_for(const Edges& edges, bool is_read_back) const;
  Launch& find_launch(const Edges& edges);
  device::Submits record(const Edges& edges, const Staging& staging, double least_load = 0) const;
  void submit(Launch& launch, const Edges& edges);
  std::vector<device::Command> kernels_on(const Edges& edges, const Staging& staging) const;
  std::vector<device::Command> bound(const std::function<device::Span(size_t)>& span_of) const;
  void tune(const Edges& edges, const Sizes& sizes);
  void fill(const Staging& staging, const Edges& edges, const Sizes& sizes) const;

  ir::Graph graph_;
  Syms sizes_;
  const OpenDevice& device_;
  KernelCache& kernels_;
  bool awaits_tuning_ = false;
  bool has_run_ = false;
  std::vector<Step> steps_;
  std::vector<int> checking_nodes_;
  std::map<ir::ValueId, size_t> tenant_of_;
  Arena activations_;
  std::set<std::shared_ptr<const void>> weight_owners_;
  /// What differs between launches is in slots: the edges, the sizes, and a status for each
  /// checking node. An argument in one has no buffer yet, and its slot's number for an offset.
  std::vector<Tenant> edges_;
  std::vector<device::Command> dispatches_;
  int64_t barriers_ = 0;
  std::list<Launch> launches_;  // the last used first
};

}  // namespace pumice::runtime
