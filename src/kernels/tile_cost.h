// A model of the time that a contraction takes with a given tile.
#pragma once

#include <vector>

#include "kernels/contraction.h"
#include "kernels/family.h"
#include "kernels/tile.h"
#include "kernels/work.h"

namespace pumice::kernels {

/// Something that the busiest compute unit does: how often, and the nanoseconds for each time.
struct CostTerm {
  double count;
  double weight;
};

struct Cost {
  /// What shares the unit's throughput, and what a subgroup does one after the other. The two
  /// overlap, but not perfectly.
  std::vector<CostTerm> throughput;
  std::vector<CostTerm> latency;
  /// What overlaps with neither.
  std::vector<CostTerm> serial;

  /// Beyond those of an empty dispatch.
  double nanoseconds() const;
};

Cost cost_of(Family family, const ir::Node& node, const Contraction& contraction, const Work& work,
             const Tile& tile, const Target& target);

}  // namespace pumice::kernels
