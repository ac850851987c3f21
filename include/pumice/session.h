// Running a model.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "pumice/array.h"
#include "pumice/devices.h"
#include "pumice/graph.h"
#include "pumice/options.h"
#include "pumice/pending.h"
#include "pumice/report.h"
#include "pumice/tensor.h"

// Declared before the rest, so that it stays out of the shared library's exports.
namespace pumice {
struct SessionAccess;
}  // namespace pumice

#pragma GCC visibility push(default)
namespace pumice {

/// Inputs by name.
using Feeds = std::map<std::string, Array>;
using Inputs = std::map<std::string, Data>;

/// What a run is asked for. Set members by name.
struct Fetch {
  /// The outputs to give, by name; if empty, all. No other is copied to the host.
  std::vector<std::string> outputs = {};
  /// Tensors to write outputs to. Each is resized along its output's dynamic axes.
  std::map<std::string, Tensor> into = {};
};

/// The sizes from `min` to `max`, both included.
struct SizeRange {
  int64_t min = 0;
  int64_t max = 0;
};

/// A model on a device. A model of fixed shapes is compiled by the constructor. A dynamic one is
/// compiled by the first run in each range of sizes, and keeps one copy of its weights for all.
/// Threads may share a Session; their runs take turns.
class Session {
 public:
  explicit Session(const Graph& graph, const Options& options = {});
  Session(Session&& other) noexcept;
  Session& operator=(Session&& other) noexcept;
  ~Session();

  /// With Options::dims filled in, their axes in the order of Options::layouts, and with no state.
  const std::vector<Port>& inputs() const;
  const std::vector<Port>& outputs() const;
  const DeviceInfo& device() const;

  /// The outputs, in the model's order. A missing, unknown or ill-fitting input is an InputError.
  std::vector<Array> run(const Feeds& feeds);
  /// Kernels read and write Tensors where they are, in any layout and storage. If an input is a
  /// Tensor, so are the outputs. Naming an output that is state gives a copy of it on the host, and
  /// giving an input that is state replaces that first.
  std::vector<Data> run(const Inputs& inputs, const Fetch& fetch);
  /// The same on a thread of the Session's, after the runs before it. Arrays are copied now. The
  /// destructor waits for the runs that are not cancelled.
  Pending run_async(const Inputs& inputs, const Fetch& fetch = {});

  /// Empties the state.
  void reset_state();
  /// Keeps its first `length` entries. Throws InputError if there are fewer, or some does not grow.
  void truncate_state(int64_t length);
  /// A Session with the same weights and kernels, and state of its own, which starts empty. Its
  /// runs take turns with this one's.
  Session clone() const;

  /// Compiles now what runs at these sizes would compile. Each dynamic dimension of the inputs
  /// needs a range, under its name, or this throws InputError. Whatever follows a size or a branch
  /// that depends on data is left to the runs.
  void warm_up(const std::map<std::string, SizeRange>& ranges);

  // These are about the shapes last run; before any run, about the model's fixed shapes. They throw
  // InputError if there are neither, and on the cpu device.
  Explanation explain();
  std::vector<KernelSource> kernel_sources();

  // These replay the last run `runs` times.
  DeviceTime time_on_device(int runs);
  std::vector<KernelTime> profile(int runs);

 private:
  friend struct SessionAccess;
  struct State;
  explicit Session(std::unique_ptr<State> state);

  std::unique_ptr<State> state_;
};

}  // namespace pumice
#pragma GCC visibility pop
