// From primitives to kernels.
#pragma once

#include <map>

#include "ir/format.h"
#include "ir/graph.h"
#include "pumice/options.h"
#include "target/target.h"

namespace pumice::passes {

struct Settings {
  bool fuse = true;
  bool fp16 = false;
  StoragePolicy storage = StoragePolicy::automatic;
  /// What the caller gives and wants, by place in Graph::inputs and Graph::outputs. The others keep
  /// the layout and storage of their types.
  std::map<size_t, ir::Format> inputs = {};
  std::map<size_t, ir::Format> outputs = {};
};

/// Runs every pass. Afterwards each node is one kernel, and each value has its layout and the type
/// that it is stored in.
void optimize(ir::Graph& graph, const Target& target, const Settings& settings);

}  // namespace pumice::passes
