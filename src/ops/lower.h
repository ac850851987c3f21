// From operators to primitives.
#pragma once

#include <set>
#include <span>
#include <string>
#include <vector>

#include "ir/graph.h"
#include "ops/assumptions.h"
#include "ops/model.h"

namespace pumice::ops {

/// The inputs that a model is lowered for.
struct Example {
  /// Each input's shape, with a size variable wherever the result should serve a range.
  std::vector<Syms> shapes;
  Sizes sizes;
  /// Empty if only the shapes are known; lowering may then throw NeedsInputContents.
  std::span<const Array> inputs;
};

struct Lowered {
  ir::Graph graph;
  Assumptions assumptions;
};

/// Throws UnsupportedError with every operator of `model` that has no lowering, and its nodes.
void require_supported(const Model& model);

/// Infers every shape, folds constants, and builds the primitives. An error names its node.
Lowered lower(const Model& model, const Example& example,
              const std::set<std::string>& keep_fp32 = {});

}  // namespace pumice::ops
