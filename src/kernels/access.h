// Which way a node's loops run through memory.
#pragma once

#include <optional>

#include "ir/graph.h"

namespace pumice::kernels {

/// The position in `index` of the coordinate that grows by one when `variable` does, or -1.
int axis_following(std::span<const Sym> index, const Sym& variable);

/// A variable, and how many of its consecutive values lie side by side in memory.
struct Run {
  Sym variable;
  int64_t pack;  ///< 1 if the whole axis does.
};

/// The one of `axes` along which the largest tensor that `exprs` load is contiguous.
std::optional<Run> contiguous_run(const ir::Graph& graph, const ir::Exprs& exprs,
                                  const ir::Axes& axes);

/// Row-major, but with `axis` innermost; or, if `pack` is more than 1, packs of it innermost and
/// the rest of it outermost.
ir::Layout layout_along(int rank, int axis, int64_t pack);

}  // namespace pumice::kernels
