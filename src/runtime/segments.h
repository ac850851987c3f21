// Compiles a Program for each segment, bucket and encoding of its edges, and keeps those last used.
#pragma once

#include <list>
#include <memory>
#include <optional>
#include <set>

#include "ops/lower.h"
#include "passes/pipeline.h"
#include "runtime/call.h"
#include "runtime/contents.h"
#include "runtime/program.h"

namespace pumice::runtime {

struct EngineSettings {
  passes::Settings passes;
  std::set<std::string> keep_fp32;
  uint64_t seed = 0;
  device::DiskCache cache;
  /// Of the state.
  std::vector<Link> links;
  bool tune = false;
};

struct Segment {
  Fingerprint key;
  /// Keeps alive the constants whose addresses are in the key.
  std::vector<Array> constants;
  ops::Lowered lowered;  // its graph has moved into the program, if there is one
  std::shared_ptr<Program> program;
  /// Of its graph's outputs, before they were encoded.
  std::vector<DType> output_types;
  /// The outputs of its graph of which it writes only what is new.
  std::vector<ir::ValueId> appended;
  uint64_t last_used = 0;  // the number of a run

  const ir::Graph& graph() const { return program ? program->graph() : lowered.graph; }
  bool is_last() const { return !lowered.next; }
};

/// Where a run stands when it enters a segment.
struct Entry {
  const ops::Point& point;
  Fingerprint point_key;
  const Sizes& sizes;
  std::span<const Operand> inputs;  ///< The point's data.
  Contents& contents;
  const Call& call;
};

class Segments {
 public:
  /// With no device, they are for the CPU reference.
  Segments(const ops::Script& script, const std::optional<OpenDevice>& device,
           const EngineSettings& settings);

  /// It lasts until the next call.
  Segment& find(const Entry& entry);
  /// Makes room for the buckets of so many segments, and for so many more Programs.
  void reserve_segments(size_t count);
  void reserve_more(size_t count);
  /// Keeps only the first Program's weights, and the kernels.
  void clear() { segments_.clear(); }

  int64_t pipelines() const { return kernels_ ? kernels_->size() : 0; }
  int64_t weight_bytes() const { return weights_ ? weights_->bytes() : 0; }

  static constexpr size_t max_programs = 2048;

 private:
  Fingerprint key_of(const Entry& entry) const;
  ops::Lowered lower(const Entry& entry) const;
  Segment compile(const Entry& entry, const Fingerprint& key);

  const ops::Script& script_;
  const std::optional<OpenDevice>& device_;
  const EngineSettings& settings_;
  std::optional<KernelCache> kernels_;
  std::optional<WeightStore> weights_;
  std::list<Segment> segments_;  // the last used first
  size_t capacity_;
};

}  // namespace pumice::runtime
