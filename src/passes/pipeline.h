// From primitives to kernels.
#pragma once

#include "ir/graph.h"
#include "target/target.h"

namespace pumice::passes {

struct Settings {
  bool fuse = true;
  bool fp16 = false;
};

/// Runs every pass. Afterwards each node is one kernel, and each value has its layout and the type
/// that it is stored in.
void optimize(ir::Graph& graph, const Target& target, const Settings& settings);

}  // namespace pumice::passes
