// One generator per family of kernels, each in a file of its name.
#pragma once

#include "kernels/contraction.h"
#include "kernels/generate.h"

namespace pumice::kernels {

Generated generate_map(const Task& task);
Generated generate_reduce(const Task& task);

kir::Kernel fragment_kernel(const Task& task, const Contraction& contraction, const Tile& tile);
kir::Kernel staged_kernel(const Task& task, const Contraction& contraction, const Tile& tile);
kir::Kernel depthwise_kernel(const Task& task, const Contraction& contraction, const Tile& tile);
kir::Kernel dot_kernel(const Task& task, const Contraction& contraction, const Tile& tile);
kir::Kernel fma_kernel(const Task& task, const Contraction& contraction, const Tile& tile);

}  // namespace pumice::kernels
