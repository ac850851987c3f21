// From primitives to kernels.
#pragma once

#include "ir/graph.h"
#include "pumice/options.h"
#include "target/target.h"

namespace pumice::passes {

struct Settings {
  bool fuse = true;
  bool fp16 = false;
  StoragePolicy storage = StoragePolicy::automatic;
  /// Fuses whatever may be fused, splits nothing for speed, and throws unless one kernel is left.
  bool fewest_kernels = false;
};

/// Runs every pass. Afterwards each node is one kernel, and each value has its layout and the type
/// that it is stored in. Inputs and outputs keep the layout and storage that they come with.
void optimize(ir::Graph& graph, const Target& target, const Settings& settings);

}  // namespace pumice::passes
