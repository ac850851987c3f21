// A device as plain data. Every choice that the compiler makes is a function of this, so a device
// that is not at hand can be described and compiled for.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "target/matrix.h"
#include "target/requirement.h"

namespace pumice {

/// The defaults are the least that Vulkan 1.1 guarantees.
struct Limits {
  int64_t threads = 128;  ///< In one workgroup.
  int64_t shared_bytes = 16384;
  int64_t grid_width = 65535;                   ///< Workgroups along the first axis of a dispatch.
  int64_t buffers = 4;                          ///< Bound to one kernel.
  int64_t buffer_bytes = int64_t{1} << 27;      ///< That one binding can reach.
  int64_t allocation_bytes = int64_t{1} << 30;  ///< In one piece.
  int64_t memory_bytes = int64_t{1} << 30;
  int64_t buffer_alignment = 256;
  int64_t push_constant_bytes = 128;
  // Every device can sample and store texels of four 8-, 16- or 32-bit integers, fp16 or fp32.
  int64_t image_2d = 4096;  ///< Texels along each axis.
  int64_t image_3d = 256;
  int64_t sampled_images = 16;  ///< That one kernel reads.
  int64_t storage_images = 4;   ///< That one kernel writes.

  /// A larger tensor takes several bindings, each for so many of its bytes.
  int64_t window_bytes() const;
  /// A larger tensor takes several allocations of this size, which is a whole number of windows.
  int64_t piece_bytes() const;
};

struct Features {
  bool fp16 = false;  ///< Conversions that round to nearest. Storing fp16 needs no feature.
  bool fp64 = false;
  bool int64 = false;
  bool storage16 = false;  ///< Writing less than a word without atomics.
  bool storage8 = false;
  bool address = false;        ///< Passing buffers as pointers instead of descriptors.
  bool preserves_nan = false;  ///< The driver can be told to keep NaN and infinities.
  /// Unasked, it keeps those of every type, rounds to nearest, and leaves a chain of fma in order.
  bool has_strict_floats = false;
  bool integer_dot = false;  ///< One instruction for the dot product of four signed bytes.
};

struct Target {
  std::string name;
  bool is_software = false;
  /// Its kernels read textures faster than buffers, as Adreno's do.
  bool prefers_textures = false;
  bool avoids_matrix_attention = false;
  /// Workgroups that run truly at once: NVIDIA's SMs, AMD's CUs, a CPU's cores.
  int64_t compute_units = 16;
  Limits limits;
  Features features;
  /// The size of full subgroups that can shuffle, or 0 if the device promises none.
  int64_t subgroup_size = 0;
  /// The fp16 cooperative matrix multiply, if there is one.
  std::optional<MatrixUnit> matrix;
  std::vector<Requirement> requirements = {};
};

/// `target` with the features hidden that `names` lists, separated by commas. An entry such as
/// "threads=256" lowers one of its limits. Throws InputError for an entry that is neither.
Target without_features(Target target, std::string_view names);

/// The names, as without_features takes them, of the features that `target` has.
std::vector<std::string> feature_names(const Target& target);

}  // namespace pumice
