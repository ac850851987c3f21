// Runs a model at whatever sizes it is given, compiling a Program for each segment and each bucket
// that it meets.
#pragma once

#include <list>
#include <memory>
#include <optional>
#include <set>

#include "ops/lower.h"
#include "passes/pipeline.h"
#include "runtime/program.h"

namespace pumice::runtime {

struct EngineSettings {
  passes::Settings passes;
  std::set<std::string> keep_fp32;
  uint64_t seed = 0;
  device::DiskCache cache;
};

/// One thread at a time may use it.
class Engine {
 public:
  /// A Program's part in a run.
  struct Use {
    std::shared_ptr<const Program> program;
    Sizes sizes;  ///< When it last ran.
    int64_t times = 1;
  };

  /// With no device it runs on the CPU reference. A model of fixed shapes is compiled here, as far
  /// as that can be done without data.
  Engine(const std::shared_ptr<const ops::Model>& model, std::vector<Port> inputs,
         std::optional<OpenDevice> device, EngineSettings settings);

  /// `inputs` are in the model's order, and fit their ports. One more follows for each of the
  /// `overridden` initializers.
  std::vector<Array> run(std::span<const Array> inputs, const std::vector<Port>& overridden = {});

  /// Compiles the first segment for each of these sets of input shapes.
  void warm_up(std::span<const std::vector<Shape>> examples);

  /// The Programs of the last run, each once; before any run, the one compiled last. Throws
  /// InputError if there is neither.
  const std::vector<Use>& last_run() const;
  const OpenDevice& device() const { return device_.value(); }
  int64_t pipelines() const { return kernels_ ? kernels_->size() : 0; }
  int64_t weight_bytes() const { return weights_ ? weights_->bytes() : 0; }

 private:
  struct Segment {
    Fingerprint key;
    /// Keeps alive the constants whose addresses are in the key.
    std::vector<Array> constants;
    ops::Lowered lowered;  // its graph has moved into the program, if there is one
    std::shared_ptr<Program> program;
    uint64_t last_used = 0;  // the number of a run
  };

  /// Where runs begin, kept for as long as the shapes repeat.
  struct Start {
    std::vector<Shape> shapes;
    std::vector<Port> ports;
    ops::Point point;
    Fingerprint key;
    Sizes sizes;
  };

  void set_start(std::vector<Shape> shapes, const std::vector<Port>& overridden);
  void prepare(const std::vector<Shape>& shapes);
  Segment& find_segment(const ops::Point& point, const Fingerprint& key, const Sizes& sizes,
                        std::span<const Array> inputs);
  ops::Lowered lower(const ops::Point& point, const Sizes& sizes,
                     std::span<const Array> inputs) const;
  Segment compile(const ops::Point& point, const Sizes& sizes, std::span<const Array> inputs);
  std::vector<Array> execute(Segment& segment, std::span<const Array> inputs, Sizes& sizes);
  void note_use(Segment& segment, const Sizes& sizes);

  std::shared_ptr<const ops::Script> script_;
  std::vector<Port> inputs_;
  std::optional<OpenDevice> device_;
  EngineSettings settings_;
  std::optional<KernelCache> kernels_;
  std::optional<WeightStore> weights_;
  std::list<Segment> segments_;  // the last used first
  size_t capacity_;
  Start start_;
  std::optional<std::vector<Use>> last_run_;
  std::vector<Use> this_run_;
  size_t segments_in_run_ = 0;
  uint64_t runs_ = 0;
  uint64_t draws_ = 0;
};

}  // namespace pumice::runtime
