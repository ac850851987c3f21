// The rules that every graph keeps, before and after each pass.
#pragma once

#include "ir/graph.h"

namespace pumice::ir {

/// Throws an error that names the node and the broken rule.
void verify(const Graph& graph);

}  // namespace pumice::ir
