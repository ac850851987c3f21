// Runs a model at whatever sizes it is given, compiling a Program for each bucket that it meets.
#pragma once

#include <list>
#include <memory>
#include <optional>
#include <set>

#include "ops/model.h"
#include "passes/pipeline.h"
#include "runtime/buckets.h"
#include "runtime/program.h"

namespace pumice::runtime {

struct EngineSettings {
  passes::Settings passes;
  std::set<std::string> keep_fp32;
  uint64_t seed = 0;
};

/// One thread at a time may use it.
class Engine {
 public:
  /// With no device it runs on the CPU reference. A model of fixed shapes is compiled here.
  Engine(std::shared_ptr<const ops::Model> model, std::vector<Port> inputs,
         std::optional<OpenDevice> device, EngineSettings settings);

  /// `inputs` are in the model's order, and fit their ports.
  std::vector<Array> run(std::span<const Array> inputs);

  /// Compiles for each of these sets of input shapes.
  void warm_up(std::span<const std::vector<Shape>> examples);

  /// That of the last run, or of the fixed shapes. Throws InputError if there is none.
  Program& last_program();
  const Sizes& last_sizes() const { return last_sizes_; }
  const OpenDevice& device() const { return device_.value(); }
  int64_t pipelines() const { return kernels_ ? kernels_->size() : 0; }
  int64_t weight_bytes() const { return weights_ ? weights_->bytes() : 0; }

 private:
  struct Entry {
    Fingerprint bucket;
    ops::Assumptions assumptions;
    ir::Graph reference;               // without a device
    std::unique_ptr<Program> program;  // with one
  };

  Entry& prepare(std::span<const Shape> shapes, std::span<const Array> inputs);
  ops::Lowered lower(const Bucket& bucket, std::span<const Shape> shapes) const;

  std::shared_ptr<const ops::Model> model_;
  std::vector<Port> inputs_;
  std::optional<OpenDevice> device_;
  EngineSettings settings_;
  std::optional<KernelCache> kernels_;
  std::optional<WeightStore> weights_;
  std::list<Entry> entries_;  // the last used first
  std::vector<Shape> last_shapes_;
  Sizes last_sizes_;
  uint64_t draws_ = 0;
};

}  // namespace pumice::runtime
