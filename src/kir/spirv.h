// Prints a kernel as SPIR-V for Vulkan 1.1.
#pragma once

#include <cstdint>
#include <vector>

#include "kir/kernel.h"

namespace pumice::kir {

struct SpirvOptions {
  /// Arguments are 64-bit addresses in the push constants, instead of bindings of descriptor set 0.
  bool by_address = false;
  /// Forbid the driver to assume that there is no NaN or infinity.
  bool preserve_nan = false;
};

/// The entry point is "main".
std::vector<uint32_t> to_spirv(const Kernel& kernel, const SpirvOptions& options);

}  // namespace pumice::kir
