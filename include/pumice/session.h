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
#include "pumice/report.h"

namespace pumice {

/// Inputs by name.
using Feeds = std::map<std::string, Array>;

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

  /// With Options::dims filled in.
  const std::vector<Port>& inputs() const;
  const std::vector<Port>& outputs() const;
  const DeviceInfo& device() const;

  /// The outputs, in the model's order. A missing, unknown or ill-fitting input is an InputError.
  std::vector<Array> run(const Feeds& feeds);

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
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace pumice
