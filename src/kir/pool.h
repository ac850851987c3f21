// Kernels that take more buffers than a device can bind. Vulkan only promises four.
#pragma once

#include "kir/kernel.h"

namespace pumice::kir {

/// Replaces the smallest inputs with one last argument, the pool, until at most `limit` buffers are
/// left or no input is. Kernel::pooled then says what to copy where before each dispatch.
/// A buffer counts once for each `window_bytes` that it has.
void pool_inputs(Kernel& kernel, int64_t limit, int64_t window_bytes);

}  // namespace pumice::kir
