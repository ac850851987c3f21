#include "support/targets.h"

#include "target/quirks.h"

namespace pumice::test {
namespace {

constexpr int64_t mib = int64_t{1} << 20;

/// What most GPUs of the last years have.
constexpr Features usual = {.fp16 = true,
                            .int64 = true,
                            .storage16 = true,
                            .storage8 = true,
                            .address = true,
                            .preserves_nan = true,
                            .integer_dot = true};

}  // namespace

std::vector<int64_t> nvidia_positions(bool is_b) {
  std::vector<int64_t> held;
  for (int64_t lane = 0; lane < 32; ++lane) {
    for (int64_t component = 0; component < 8; ++component) {
      const int64_t pair = lane % 4 * 2 + component % 2;
      const int64_t middle = component / 2 % 2 * 8;
      const int64_t high = component / 4 * 8;
      held.push_back(is_b ? (pair + middle) * 16 + lane / 4 + high
                          : (lane / 4 + middle) * 16 + pair + high);
    }
  }
  return held;
}

Target nvidia_like() {
  const FragmentLayout a = fit_fragment_layout(nvidia_positions(false), 32, 16).value();
  const FragmentLayout b = fit_fragment_layout(nvidia_positions(true), 32, 16).value();
  return {.name = "nvidia_like",
          .compute_units = 132,
          .limits = {.threads = 1024,
                     .shared_bytes = 49152,
                     .grid_width = INT32_MAX,
                     .buffers = 1 << 20,
                     .push_constant_bytes = 256},
          .features = {.fp16 = true,
                       .fp64 = true,
                       .int64 = true,
                       .storage16 = true,
                       .storage8 = true,
                       .address = true,
                       .preserves_nan = true,
                       .has_strict_floats = true,
                       .integer_dot = true},
          .subgroup_size = 32,
          .matrix = MatrixUnit{16, 16, 16, LaneLayouts{a, b, a}}};
}

Target unknown_lanes() {
  return {.name = "unknown_lanes",
          .compute_units = 48,
          .limits = {.threads = 256, .shared_bytes = 32768, .buffers = 16},
          .features = {.fp16 = true, .int64 = true, .storage16 = true},
          .subgroup_size = 64,
          .matrix = MatrixUnit{16, 16, 16}};
}

Target bare_vulkan() { return {.name = "bare_vulkan"}; }

Target adreno_like() {
  Target target = {.name = "adreno_like",
                   .compute_units = 8,
                   .limits = {.threads = 1024,
                              .shared_bytes = 32768,
                              .buffers = 524288,
                              .push_constant_bytes = 256,
                              .image_2d = 16384,
                              .image_3d = 2048,
                              .sampled_images = 524288,
                              .storage_images = 524288},
                   .features = usual,
                   .subgroup_size = 64};
  target.features.int64 = false;
  return with_quirks(target, {.vendor = Vendor::qualcomm, .vulkan = {1, 3, 128}});
}

Target mali_like() {
  return {.name = "mali_like",
          .compute_units = 8,
          .limits = {.threads = 384,
                     .shared_bytes = 32768,
                     .buffers = 35,
                     .buffer_bytes = 256 * mib,
                     .push_constant_bytes = 256,
                     .image_2d = 16384,
                     .image_3d = 16384,
                     .sampled_images = 256,
                     .storage_images = 21},
          .features = {.storage16 = true}};
}

Target intel_like() {
  return with_quirks({.name = "intel_like",
                      .compute_units = 32,
                      .limits = {.threads = 1024,
                                 .shared_bytes = 49152,
                                 .buffers = 65535,
                                 .buffer_bytes = 1024 * mib,
                                 .image_2d = 16384,
                                 .image_3d = 2048},
                      .features = usual,
                      .subgroup_size = 32,
                      .matrix = MatrixUnit{8, 16, 16}},
                     {.vendor = Vendor::intel, .least_subgroup_size = 16});
}

Target amd_like() {
  return with_quirks({.name = "amd_like",
                      .compute_units = 96,
                      .limits = {.threads = 1024,
                                 .shared_bytes = 65536,
                                 .buffers = 1 << 20,
                                 .buffer_bytes = UINT32_MAX,
                                 .allocation_bytes = 2048 * mib,
                                 .image_2d = 16384,
                                 .image_3d = 8192},
                      .features = usual,
                      .subgroup_size = 32,
                      .matrix = MatrixUnit{16, 16, 16}},
                     {.vendor = Vendor::amd, .has_mixed_dot = true});
}

Target apple_like() {
  Target target = {.name = "apple_like",
                   .compute_units = 8,
                   .limits = {.threads = 1024,
                              .shared_bytes = 32768,
                              .buffers = 31,
                              .buffer_bytes = UINT32_MAX,
                              .push_constant_bytes = 4096,
                              .image_2d = 16384,
                              .image_3d = 2048,
                              .sampled_images = 128,
                              .storage_images = 8},
                   .features = usual,
                   .subgroup_size = 32};
  target.features.integer_dot = false;
  return with_quirks(target, {.driver = Driver::moltenvk});
}

}  // namespace pumice::test
