// The legality of fusion: whether a node's points pair off one to one with those of a kernel, so
// that each finds what it needs from that kernel in its own thread's registers.
#pragma once

#include <optional>
#include <span>

#include "passes/fusion/groups.h"

namespace pumice::passes {

/// A load of a value that the kernel computes.
struct MemberLoad {
  ir::Expr load;
  Syms shape;
  const Placement* source;
};

/// The placement of `node` in the kernel of `anchor`, if it has one. `loads` are all of its loads
/// from that kernel. The result's `anchor` is left for the caller to set.
std::optional<Placement> align(const ir::Node& node, const ir::Node& anchor,
                               std::span<const MemberLoad> loads, Fusion fusion);

}  // namespace pumice::passes
