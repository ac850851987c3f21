// The families of kernels, and which one a node belongs to.
#pragma once

#include <cstdint>
#include <string>

#include "ir/graph.h"
#include "target/target.h"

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

inline bool has_register_tiles(Family family) {
  return family == Family::fma || family == Family::dot;
}

}  // namespace pumice::kernels
