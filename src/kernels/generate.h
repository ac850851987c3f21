// From a fused node to its kernel.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "kernels/family.h"
#include "kernels/tile.h"
#include "kernels/writer.h"

namespace pumice::kernels {

/// The rows of the best tile for a node whose block sums need them to divide `period`, or any
/// number if that is 0. Gives 0 if its kernel cannot take block sums, or has no such tile.
int64_t rows_for_block_sums(const ir::Node& node, int64_t period, const Target& target);

/// The tiles that the node's kernel can have, the best first by the cost model. Empty unless it is
/// a tiled contraction.
std::vector<Tile> candidate_tiles(const Task& task);

struct Generated {
  kir::Kernel kernel;
  Family family;
  std::string schedule;  ///< How the work is shared out, for people.
};

/// Uses the best tile unless given another of the candidates.
Generated generate(const Task& task, const std::optional<Tile>& tile = std::nullopt);

/// Equal for two tasks, on one target and with the same sizes, if their kernels are.
Fingerprint kernel_key(const ir::Graph& graph, const ir::Node& node);

}  // namespace pumice::kernels
