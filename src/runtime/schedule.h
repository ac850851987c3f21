// The order of a run. A barrier costs as much as a small kernel, so independent kernels are put
// between the same two.
#pragma once

#include <vector>

#include "ir/graph.h"

namespace pumice::runtime {

/// Sets of nodes. Those in one are independent, and need only the sets before it.
using Levels = std::vector<std::vector<int>>;

/// As few levels as the longest chain allows, of the nodes that store a value that is not fixed.
Levels schedule(const ir::Graph& graph, const std::vector<bool>& is_fixed);

}  // namespace pumice::runtime
