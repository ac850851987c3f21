// Going back through a view, from an element to the one point that reads it.
#pragma once

#include <optional>

#include "ir/graph.h"

namespace pumice::passes {

struct Inverse {
  Syms point;
  /// All are nonnegative if any point reads the element.
  Syms conditions;
};

/// The point of `axes` at which `read`, an index into `shape`, equals `element`. Gives nothing
/// unless each point provably reads an element that exists, and that no other point reads.
std::optional<Inverse> invert(const ir::Axes& axes, const Syms& read, const Syms& shape,
                              const Syms& element);

}  // namespace pumice::passes
