// How a Session runs its model.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#pragma GCC visibility push(default)
namespace pumice {

enum class Precision : uint8_t {
  /// The file's own types.
  model,
  /// fp16 storage and matrix operands, and fp32 wherever range matters. Inputs and outputs keep the
  /// model's types.
  fp16,
};

enum class StoragePolicy : uint8_t {
  /// What suits the device.
  automatic,
  buffer,
  /// Textures wherever the device can hold the tensor in one.
  texture,
};

/// How matrices and embedding tables are kept on the device.
enum class Weights : uint8_t {
  /// As the file has them.
  model,
  int8,
  /// In blocks of 32.
  int4,
};

/// Set members by name: new ones will be added.
struct Options {
  /// "vulkan:N", "opencl:N", part of a device's name, or "cpu" for the slow, plain reference. If
  /// empty: $PUMICE_DEVICE, or else the best GPU, or else a software driver.
  std::string device = {};
  Precision precision = Precision::model;
  /// The names of nodes that Precision::fp16 leaves alone.
  std::vector<std::string> keep_fp32 = {};
  StoragePolicy storage = StoragePolicy::automatic;
  /// Whether a kernel may hold more than one operator.
  bool fuse = true;
  /// Fixes named dimensions of the inputs. The others stay dynamic.
  std::map<std::string, int64_t> dims = {};
  /// The order in which the caller gives an input or wants an output, such as {{"x", "NHWC"}}.
  /// ONNX tensors of rank 3, 4 and 5 count as NCW, NCHW and NCDHW.
  std::map<std::string, std::string> layouts = {};
  Weights weights = Weights::model;
  /// From an output to the input that it feeds in the next run; a `*` matches alike in both. These
  /// stay on the device. They start at length 0 on the axis that grows, or else as zeros.
  std::map<std::string, std::string> state = {};
  /// The longest that state may grow. 0 leaves it to the device's memory.
  int64_t state_limit = 0;
  /// For random operators. Each run draws new numbers; Sessions with one seed draw the same series.
  uint64_t seed = 0;
  /// Keeps the GPU's clock up for so many seconds after a run, at a cost in power.
  double keep_warm = 0;
  /// Measures kernel variants, and remembers the best.
  bool tune = false;
  /// Where compiled kernels are kept. If empty: $PUMICE_CACHE_DIR, or else the user's cache folder.
  std::string cache_dir = {};
  /// The most bytes of device memory that the Session and its clones may hold. What does not fit is
  /// an OutOfMemoryError. 0 leaves it to the device.
  int64_t memory_limit = 0;
  /// Device features to hide, beside those in $PUMICE_DISABLE: coopmat2, coopmat, fragments, fp16,
  /// int64, int8, subgroups, address. `limits` lowers its limits to Vulkan's least, and NAME=N
  /// lowers one (docs/devices.md). An entry may list several, with commas between them.
  std::vector<std::string> disable = {};
  /// Runs Khronos validation, synchronization included; so does PUMICE_VALIDATE=1. Any message is a
  /// DeviceError, and so is a missing layer.
  bool validate = false;
};

}  // namespace pumice
#pragma GCC visibility pop
