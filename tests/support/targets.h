// Invented devices, to compile for without having them.
#pragma once

#include <vector>

#include "target/target.h"

namespace pumice::test {

/// What the probe would read from a 16x16 fragment on NVIDIA: `row * 16 + column` for each lane
/// and component. A and the accumulator are spread alike, and B is their transpose.
std::vector<int64_t> nvidia_positions(bool is_b);

/// Like an H100: 16x16x16 matrices with known lanes.
Target nvidia_like();
/// Matrices whose lanes the probe did not understand, in subgroups of 64.
Target unknown_lanes();
/// Vulkan 1.1 with no optional feature, and the least of every limit.
Target bare_vulkan();

// After what such GPUs report, with their quirks worked around.
/// An Adreno 740: textures, subgroups of 64, and buffers of 128 MiB.
Target adreno_like();
/// A Mali-G72: 384 threads, no int64 or addresses, and no promise of full subgroups.
Target mali_like();
/// An Xe2: matrices of 8x16x16.
Target intel_like();
/// An RDNA3, whose lanes hold each element of an operand twice, so that the probe gives up.
Target amd_like();
/// An M1 under MoltenVK: 31 bindings, and 8 images to write.
Target apple_like();

}  // namespace pumice::test
