// How a Session runs its model.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace pumice {

enum class Precision : uint8_t {
  /// The file's own types.
  model,
  /// fp16 storage and matrix operands, and fp32 wherever range matters. Inputs and outputs keep the
  /// model's types.
  fp16,
};

/// Set members by name: new ones will be added.
struct Options {
  /// "vulkan:N", part of a device's name, or "cpu" for the slow, plain reference. If empty:
  /// $PUMICE_DEVICE, or else the best GPU, or else a software driver.
  std::string device = {};
  Precision precision = Precision::model;
  /// The names of nodes that Precision::fp16 leaves alone.
  std::vector<std::string> keep_fp32 = {};
  /// Whether a kernel may hold more than one operator.
  bool fuse = true;
  /// Fixes named dimensions of the inputs. The others stay dynamic.
  std::map<std::string, int64_t> dims = {};
  /// For random operators. Each run draws new numbers; Sessions with one seed draw the same series.
  uint64_t seed = 0;
  /// Device features to hide, beside those in $PUMICE_DISABLE: coopmat2, coopmat, fragments, fp16,
  /// int64, int8, subgroups, address. An entry may list several, with commas between them.
  std::vector<std::string> disable = {};
  /// Runs Khronos validation, synchronization included; so does PUMICE_VALIDATE=1. Any message is a
  /// DeviceError, and so is a missing layer.
  bool validate = false;
};

}  // namespace pumice
