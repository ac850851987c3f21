// The choice of formats as a problem for the solver.
#pragma once

#include <vector>

#include "passes/layouts/formats.h"
#include "passes/layouts/solver.h"
#include "pumice/options.h"

namespace pumice::passes {

/// Its variables are each value's format, and then each node's variant.
struct LayoutProblem {
  Problem problem;
  /// For each value, its options. The first is the format that it has.
  std::vector<Formats> formats;
  /// For each node and variant, the variable along which its threads can hold texels, or 0.
  std::vector<Syms> texel_variables;
};

LayoutProblem layout_problem(const ir::Graph& graph, const Target& target, StoragePolicy policy);

}  // namespace pumice::passes
