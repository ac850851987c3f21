// Runs a graph plainly on the CPU, for constant folding and as the judge of the real devices. It
// shares no code with the kernels, ignores layouts, and computes floats in double.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "ir/graph.h"

namespace pumice::reference {

/// The values that `node` stores, given those that it loads.
std::vector<Array> evaluate(const ir::Graph& graph, const ir::Node& node, const Sizes& sizes,
                            const std::function<const Array&(ir::ValueId)>& array);

/// The graph's outputs.
std::vector<Array> evaluate(const ir::Graph& graph, std::span<const Array> inputs,
                            const Sizes& sizes = {});

}  // namespace pumice::reference
