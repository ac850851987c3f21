#include "support/targets.h"

namespace pumice::test {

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

}  // namespace pumice::test
