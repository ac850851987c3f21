// One generator per family of kernels, each in a file of its own.
#pragma once

#include "kernels/contraction.h"
#include "kernels/generate.h"

namespace pumice::kernels {

Generated generate_map(const Task& task);
Generated generate_reduce(const Task& task);
Generated generate_flash_attention(const Task& task, const Tile& tile);
Generated generate_plain_attention(const Task& task);

// The tiled contractions, whose schedules are all described alike.
kir::Kernel fragment_kernel(const Task& task, const Contraction& contraction, const Tile& tile);
kir::Kernel staged_kernel(const Task& task, const Contraction& contraction, const Tile& tile);
kir::Kernel depthwise_kernel(const Task& task, const Contraction& contraction, const Tile& tile);
kir::Kernel dot_kernel(const Task& task, const Contraction& contraction, const Tile& tile);
kir::Kernel fma_kernel(const Task& task, const Contraction& contraction, const Tile& tile);

}  // namespace pumice::kernels
