// Attention in one kernel, with no matrix of scores in memory.
#pragma once

#include <vector>

#include "kernels/contraction.h"
#include "kernels/tile.h"

namespace pumice::kernels {

/// The parts of an attention node.
struct Attention {
  explicit Attention(const ir::Node& node);

  ir::Expr query;
  ir::Expr key;
  ir::Expr score;  ///< In terms of result 0, the product of the two.
  ir::Expr value;
  /// What a row gives if its softmax is not defined, because all its scores are -inf: 0 or NaN.
  double undefined;
  /// The second product: its rows are the queries, its columns a value's width, its depth the keys.
  Contraction mix;
  Traversal width;  ///< Of a query and of a key.
};

/// Whether the queries are the same for all keys, and the keys for all queries.
bool can_run_attention(const ir::Node& node);

/// Whether it can run on cooperative matrices. That takes ones whose results can be operands as
/// they are, and heads that fit in registers.
bool has_matrix_attention(const ir::Node& node, const Target& target);

/// exp(score - top), but 0 and not NaN while a row has seen nothing but -inf.
kir::Value softmax_weight(kir::Value score, kir::Value top);

/// Floats that follow each row of partial results in shared memory.
constexpr int64_t attention_row_extra = 4;
int64_t attention_shared_bytes(const Attention& attention, const Tile& tile,
                               const MatrixUnit& unit);

/// The best first. `units_n` is a workgroup's fragments of a value's width, and `ahead` is for
/// keys.
std::vector<Tile> attention_tiles(const Attention& attention, const Target& target);

}  // namespace pumice::kernels
