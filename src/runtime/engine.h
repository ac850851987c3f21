// Runs a model at whatever sizes it is given, one segment after the other.
#pragma once

#include <memory>
#include <optional>

#include "base/array_pool.h"
#include "pumice/error.h"
#include "runtime/segments.h"

namespace pumice::runtime {

/// One thread at a time may use it.
class Engine {
 public:
  /// A Program's part in a run.
  struct Use {
    std::shared_ptr<const Program> program;
    Sizes sizes;  ///< When it last ran.
    int64_t times = 1;
  };

  /// With no device it runs on the CPU reference.
  Engine(const std::shared_ptr<const ops::Model>& model, std::vector<Port> inputs,
         std::optional<OpenDevice> device, EngineSettings settings);
  Engine(const Engine&) = delete;
  Engine& operator=(const Engine&) = delete;
  ~Engine() = default;

  /// The outputs, each as it was ordered.
  std::vector<Operand> run(const Call& call);
  /// The commands of that run. Throws UnsupportedError if the host has a part in it.
  Prepared prepare(const Call& call);

  /// Compiles the first segment for each of these calls, whose inputs need only their types. Says
  /// whether that could be done without data. `was_asked` if the user wants it, and so may ask what
  /// it compiled.
  bool warm_up(std::span<const Call> calls, bool was_asked);

  /// Lets go of the Programs and buffers that are only kept for later runs. Says whether that has
  /// freed any memory.
  bool free_memory();
  /// Calls `action`, and once more if it ran out of memory and some could be freed.
  template <class Action>
  auto with_room(const Action& action) {
    try {
      return action();
    } catch (const OutOfMemoryError&) {
      if (!free_memory()) throw;
    }
    return action();
  }

  /// The Programs of the last run, each once; before any run, the one compiled last. Throws
  /// InputError if there is neither.
  const std::vector<Use>& last_run() const;
  const OpenDevice& device() const { return device_.value(); }
  int64_t pipelines() const { return segments_.pipelines(); }
  int64_t weight_bytes() const { return segments_.weight_bytes(); }

 private:
  /// Where runs begin, kept for as long as the shapes repeat.
  struct Start {
    std::vector<Shape> shapes;
    std::optional<Fingerprint> bucket;  // unset if initializers were overridden
    ops::Point point;
    Fingerprint key;
    Sizes sizes;
  };

  void set_start(const Call& call);
  void begin_run(const Call& call);
  Segment& find_segment(const Entry& entry);
  std::vector<Operand> execute(Segment& segment, const Entry& entry, Sizes& sizes,
                               Prepared* prepared = nullptr);
  Operand make_output(const Segment& segment, size_t output, const Entry& entry,
                      const Sizes& sizes);
  void note_use(Segment& segment, const Sizes& sizes);

  std::shared_ptr<const ops::Script> script_;
  std::vector<Port> inputs_;
  std::optional<OpenDevice> device_;
  EngineSettings settings_;
  Segments segments_;
  BufferPool pool_;
  ArrayPool arrays_;
  Start start_;
  std::optional<std::vector<Use>> last_run_;
  std::vector<Use> this_run_;
  size_t segments_in_run_ = 0;
  uint64_t runs_ = 0;
  uint64_t draws_ = 0;
};

}  // namespace pumice::runtime
