// From operators to primitives.
//
// Lowering follows a Script for as long as it knows every shape and every branch. Where one depends
// on data that the device has yet to compute, the segment ends. Most models are one segment.
#pragma once

#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "ir/graph.h"
#include "ops/assumptions.h"
#include "ops/model.h"
#include "ops/point.h"

namespace pumice::ops {

struct Script;

/// The inputs that a model is lowered for.
struct Example {
  /// Each input's shape, with a size variable wherever the result should serve a range.
  std::vector<Syms> shapes;
  Sizes sizes;
  /// Empty if only the shapes are known; lowering may then throw NeedsInputContents.
  std::span<const Array> inputs;
  /// Whether sizes that are read from the inputs' contents stay constants too.
  bool is_exact = false;
};

/// One segment.
struct Lowered {
  ir::Graph graph;
  Assumptions assumptions;
  /// The size variables that the graph may mention.
  Syms variables;
  /// For each input of the graph, its place among the segment's inputs. Those that come after the
  /// last of these are random states.
  std::vector<size_t> reads;
  /// Where the run goes on. If unset, the graph's outputs are the model's.
  std::optional<Point> next;
};

/// Throws UnsupportedError with every operator of `model` that has no lowering, and its nodes.
void require_supported(const Model& model);

/// Where a run begins whose `inputs` have these shapes.
Point starting_point(std::span<const Port> inputs, std::span<const Syms> shapes);

/// Infers every shape, folds constants, and builds the primitives, from `start` to the end of its
/// segment. The example's inputs are the data of `start`. An error names its node.
Lowered lower(const Script& script, const Point& start, const Example& example,
              const std::set<std::string>& keep_fp32);

/// The same for a script of one operator, but its results are handed on, with all that is known of
/// them, as `next`. An error does not name the node.
Lowered lower_alone(const Script& script, const Point& start, const Example& example);

/// The first segment of a model.
Lowered lower(const Model& model, const Example& example,
              const std::set<std::string>& keep_fp32 = {});

}  // namespace pumice::ops
