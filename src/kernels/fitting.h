// The last step in writing a kernel: making it one that the device can take.
#pragma once

#include "kir/kernel.h"
#include "target/target.h"

namespace pumice::kernels {

/// Passes the arguments by address if it can. Otherwise it pools the small ones where bindings are
/// few (kir/pool.h). Either way it splits those that are too large (kir/windows.h).
/// Throws UnsupportedError if the kernel is still beyond one of the target's limits.
void fit_to_target(kir::Kernel& kernel, const Target& target);

}  // namespace pumice::kernels
