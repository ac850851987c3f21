// Arguments that are larger than one binding can reach, or than one allocation can hold.
#pragma once

#include "kir/kernel.h"

namespace pumice::kir {

/// How many windows of `window_bytes` an argument takes. An image takes one.
int64_t window_count(const Memory& argument, int64_t window_bytes);

/// Replaces each argument of more than `window_bytes`, a multiple of 16, with one argument for each
/// so many of its bytes. An access to it branches to the window that has its index.
/// Kernel::windows then says what to bind.
void split_arguments(Kernel& kernel, int64_t window_bytes);

}  // namespace pumice::kir
