// A model of the time that a contraction takes with a given tile.
#pragma once

#include <array>

#include "kernels/tiling.h"

namespace pumice::kernels {

Work work_of(const Task& task);
/// The same before layouts are chosen, supposing that they will suit the node.
Work ideal_work(const ir::Node& node);

/// Counts of what the busiest compute unit does, or else the nanoseconds that each one takes.
struct CostTerms {
  /// What shares the unit's throughput: operands from the L2 cache, operands into registers,
  /// multiplications, other work on operands, the epilogue, the exchange, and starting subgroups.
  std::array<double, 7> throughput;
  /// What a subgroup does one after the other: waiting for loads, multiplying, the epilogue, and
  /// waiting for an epilogue's loads where it is a loop.
  std::array<double, 4> latency;
  /// Instructions to fetch, which are never in a cache when a kernel starts: the loop over K, and
  /// the epilogue.
  std::array<double, 2> code;
};

CostTerms cost_terms(Family family, const ir::Node& node, const Contraction& contraction,
                     const Work& work, const Tile& tile, const Target& target);

/// Nanoseconds, beyond those of an empty dispatch.
double estimated_time(Family family, const CostTerms& terms);

}  // namespace pumice::kernels
