// What a tile takes of a device: threads, shared memory and registers.
#pragma once

#include "kernels/bytes.h"
#include "kernels/family.h"
#include "kernels/tile.h"

namespace pumice::kernels {

/// Elements added to each row in shared memory, so that rows start in different banks.
constexpr int64_t staged_row_padding = 8;
constexpr int64_t register_row_padding = 4;

/// Along K, in one word of a register tile's operand.
inline int64_t terms_per_word(Family family) { return family == Family::dot ? bytes_per_word : 1; }

/// A fragment kernel finishes exchanged results in rounds, and loops if there are more than this.
constexpr int64_t max_unrolled_rounds = 2;

/// What one workgroup covers and needs.
struct TileSize {
  int64_t rows;
  int64_t columns;
  int64_t depth;  ///< In one step of the loop over K, all slices together.
  int64_t threads;
  int64_t shared_bytes;
  int64_t registers;  ///< That a thread would like, roughly.
  /// Of the tile's results that shared memory holds. Where slices are more, they take turns.
  int64_t copies;
};

/// The registers of one compute unit, which its resident threads share.
constexpr int64_t registers_per_unit = 65536;
constexpr int64_t max_registers_per_thread = 255;

TileSize tile_size(Family family, const ir::Node& node, const Tile& tile, const Target& target);

/// The lines of a kernel's table of block sums.
int64_t block_sum_lines(Family family, const Tile& tile, const Target& target);

}  // namespace pumice::kernels
