// Prints a kernel as SPIR-V for Vulkan 1.1.
#pragma once

#include <cstdint>
#include <vector>

#include "kir/kernel.h"

namespace pumice::kir {

struct SpirvOptions {
  /// Forbid the driver to assume that there is no NaN or infinity.
  bool preserve_nan = false;
  /// Leave out what tells a driver how to round, what not to regroup, and to keep NaN beyond fp32.
  bool trust_floats = false;
  /// A device that has enabled Vulkan's memory model may forbid the scope Device in any module.
  bool has_device_scope = true;
};

/// The entry point is "main".
std::vector<uint32_t> to_spirv(const Kernel& kernel, const SpirvOptions& options);

}  // namespace pumice::kir
