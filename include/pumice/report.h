// What a Session can say about its last run.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "pumice/array.h"

#pragma GCC visibility push(default)
namespace pumice {

struct TensorInfo {
  /// As it is stored.
  DType dtype;
  Shape shape;
  /// A letter for each axis of the shape. The layout orders the same letters.
  std::string axes;
  std::string layout;
  std::string storage;
  /// The same wherever one tensor appears in an Explanation.
  int64_t id = 0;
  /// May be empty, or shared with others.
  std::string name;
  /// "input", "weight", "intermediate" or "output".
  std::string role;
  /// Of an intermediate: why its kernel did not fuse with those that read it. For people.
  std::string kept_because;
};

struct KernelInfo {
  std::string name;
  /// The model's nodes that it computes.
  std::vector<std::string> nodes;
  /// Such as "coopmat", "fma", "dot", "reduce" or "map".
  std::string variant;
  /// How its work is shared out. For people: its form may change.
  std::string schedule;
  std::vector<TensorInfo> inputs;
  std::vector<TensorInfo> outputs;
  /// The kernels of one level may run at once. A barrier follows each level.
  int64_t level = 0;
};

/// Where an intermediate lies in the activations' memory, and for how long.
struct MemoryUse {
  /// Its TensorInfo::id.
  int64_t tensor = 0;
  int64_t offset = 0;
  int64_t bytes = 0;
  /// The levels that write it and last read it.
  int64_t first_level = 0;
  int64_t last_level = 0;
};

struct Explanation {
  /// Per run.
  int64_t dispatches = 0;
  int64_t barriers = 0;
  /// Created by the Session so far.
  int64_t pipelines = 0;
  /// Dispatches that only change a layout or a storage.
  int64_t relayouts = 0;
  /// Nodes computed on the host at each run, shape arithmetic aside. pumice refuses what it cannot
  /// run on the device, so there are none.
  std::vector<std::string> host_nodes;
  int64_t weight_bytes = 0;
  /// The memory for values between kernels, and the most of them alive at once: its floor.
  int64_t activation_bytes = 0;
  int64_t live_bytes = 0;
  /// In the order they run.
  std::vector<KernelInfo> kernels;
  std::vector<MemoryUse> memory;
};

/// One object, with the members' names as keys.
std::string to_json(const Explanation& explanation);

/// For people: the form of both texts may change.
struct KernelSource {
  std::string name;
  /// What it computes, as fused primitives.
  std::string definition;
  /// The generated code.
  std::string code;
};

/// Medians, with the inputs and outputs staying on the device.
struct DeviceTime {
  /// From launch until the host sees completion.
  double resident_ms = 0;
  /// Between the device's own timestamps.
  double gpu_ms = 0;
};

struct KernelTime {
  KernelInfo kernel;
  /// The median, running alone, with the barrier before it.
  double ms = 0;
  /// What it must read and write.
  double bytes = 0;
  /// Two per multiply-add of a matrix product, a convolution or attention; otherwise zero.
  double flops = 0;
};

}  // namespace pumice
#pragma GCC visibility pop
