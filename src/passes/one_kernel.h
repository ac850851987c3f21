// The check behind a Sketch's promise.
#pragma once

#include "ir/graph.h"

namespace pumice::passes {

/// Throws UnsupportedError, with fusion's own reason, if a run of the optimized graph is more than
/// one dispatch.
void require_one_kernel(const ir::Graph& graph);

}  // namespace pumice::passes
