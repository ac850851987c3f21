// Fusion's first step: each reduction and contraction anchors a group, and draws in the nodes after
// it that can run on its results while they are still in registers.
#pragma once

#include <string_view>
#include <vector>

#include "ir/graph.h"
#include "passes/passes.h"

namespace pumice::passes {

/// Where a node runs.
struct Placement {
  enum class Kind : uint8_t {
    floating,  ///< A map in no group: inlined into its readers.
    own,       ///< A map that is a kernel of its own.
    member,
  };

  Kind kind = Kind::floating;
  /// The node whose kernel it is part of, unless it floats.
  int anchor = -1;
  /// Its axes, then its inner axes, in terms of the anchor's.
  Syms coordinates;
  /// A member's result has an element for each point of the anchor's inner axes too.
  bool is_inner = false;
  /// Why a reader of its result could not join its kernel, if one tried.
  std::string_view why_stored = {};
};

struct FusionLimits {
  /// Tensors that one kernel may touch.
  size_t tensors;
  Fusion fusion;
};

/// One placement per node. Maps that join no group float, except where a limit forbids it.
std::vector<Placement> form_groups(const ir::Graph& graph, const FusionLimits& limits);

/// Whether a node only moves or repeats the elements of one tensor.
bool is_view(const ir::Node& node);

}  // namespace pumice::passes
