// The rules for each value's layout, axis names and storage.
#pragma once

#include <vector>

#include "ir/graph.h"

namespace pumice::ir {

/// The type of each value, for verify_formats to compare with later.
std::vector<Type> types_of(const Graph& graph);

/// For a graph that passes `verify`. No pass may rename the axes of a value that was `declared`, or
/// change the format of an input or an output. Throws a LayoutError that names the node, the
/// operand, what it is and what it should be.
void verify_formats(const Graph& graph, const std::vector<Type>& declared);

}  // namespace pumice::ir
