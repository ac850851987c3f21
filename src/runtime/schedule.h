// The order of a run. A barrier costs as much as a small kernel, so independent kernels are put
// between the same two.
#pragma once

#include <vector>

#include "ir/graph.h"

namespace pumice::runtime {

/// A node, and the compute units that its kernel can expect to have to itself.
struct Job {
  int node;
  int64_t compute_units;
  size_t tile = 0;  ///< Its place among the kernel's candidates.
};

/// Sets of nodes. Those in one are independent, and need only the sets before it.
using Levels = std::vector<std::vector<int>>;

/// As few levels as the longest chain allows, of the nodes that store a value that is not fixed.
Levels schedule(const ir::Graph& graph, const std::vector<bool>& is_fixed);

/// The nodes in order. The contractions of a level run at once, so they divide the device among
/// them by their work.
std::vector<Job> share_device(const ir::Graph& graph, const Levels& levels, int64_t compute_units);

}  // namespace pumice::runtime
