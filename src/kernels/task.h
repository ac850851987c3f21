// What a generator is asked for.
#pragma once

#include <span>

#include "ir/graph.h"
#include "target/target.h"

namespace pumice::kernels {

/// A node to write a kernel for.
struct Task {
  const ir::Graph& graph;
  const ir::Node& node;
  const Target& target;
  /// The variables whose values the `sizes` argument holds, as int32.
  std::span<const Sym> sizes;
};

}  // namespace pumice::kernels
