// Fusion's second step: a floating map is computed again wherever it is read, unless storing it
// once would be cheaper.
#pragma once

#include <vector>

#include "passes/fusion/groups.h"

namespace pumice::passes {

/// Gives a kernel of their own to the floating maps that are not worth inlining.
void store_costly_maps(const ir::Graph& graph, Fusion fusion, std::vector<Placement>& placements);

}  // namespace pumice::passes
