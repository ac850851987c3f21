// Lets an output that is an input with more rows at its end, such as a KV cache, share that input's
// memory, so that a run writes only the new rows.
#pragma once

#include <vector>

#include "ir/graph.h"

namespace pumice::passes {

struct Append {
  ir::ValueId past;
  ir::ValueId present;
  int axis;  ///< It is outermost in the layouts of both.
  /// The new rows alone.
  ir::ValueId rows = -1;
};

/// Before the passes. Keeps the `candidates` whose `present` is such a concatenation, and makes
/// their new rows outputs for now, so that fusion stores them from the kernel that computes them.
/// Whatever read the concatenation reads `present`.
std::vector<Append> split_off_rows(ir::Graph& graph, std::vector<Append> candidates);

/// After the passes. Stores the rows straight into `present` wherever a kernel does nothing but
/// concatenate, and returns the outputs for which it did. Those must then be bound to the memory of
/// their `past`.
std::vector<ir::ValueId> append_in_place(ir::Graph& graph, const std::vector<Append>& appends);

}  // namespace pumice::passes
