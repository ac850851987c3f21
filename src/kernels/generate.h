// From a fused node to its kernel.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "kernels/writer.h"

namespace pumice::kernels {

enum class Family : uint8_t {
  map,
  reduce,    ///< Also contractions with no reuse to exploit: matrix-vector and wide integers.
  fragment,  ///< Cooperative matrices, filled straight from memory.
  staged,    ///< Cooperative matrices, filled through shared memory.
  fma,
  dot,  ///< Integer dot products of 8-bit operands.
  depthwise,
  attention,  ///< On cooperative matrices.
  plain_attention,
};

/// The name that users see, such as "coopmat".
std::string to_string(Family family);

/// The same for all layouts of the node's operands, and whether or not its weights are prepacked.
Family family_of(const ir::Node& node, const Target& target);

/// Whether a contraction's kernel can also sum its left operand, and its square, along each row.
bool can_sum_rows(const ir::Node& node, const Target& target);

/// How a contraction is cut up. A worker is a subgroup for cooperative matrices and a thread for
/// the others, and a unit is a fragment or an element.
struct Tile {
  int64_t units_m = 1;  ///< Per worker.
  int64_t units_n = 1;
  int64_t workers_m = 1;  ///< Per workgroup.
  int64_t workers_n = 1;
  int64_t slices = 1;  ///< Sets of workers that divide K among them.
  int64_t ahead = 0;   ///< Steps along K that are loaded before they are needed.
  int64_t unroll = 1;  ///< Steps in one round of the loop over K.

  /// Results pass through shared memory even with one slice, so that the epilogue can be a loop.
  bool drains = false;

  int64_t workers() const { return workers_m * workers_n * slices; }
};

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
