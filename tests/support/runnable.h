// Whether a device that is not at hand would take a kernel.
#pragma once

#include <string>
#include <vector>

#include "kir/kernel.h"
#include "target/target.h"

namespace pumice::test {

/// Empty if the module is valid.
std::string spirv_val(const std::vector<uint32_t>& code);

/// Throws InternalError unless the kernel is within the target's limits, and is valid SPIR-V.
void verify_runnable(const kir::Kernel& kernel, const Target& target);

}  // namespace pumice::test
