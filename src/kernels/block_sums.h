// Sums over blocks of a contraction's results, taken while those are still in registers. They save
// a pooling or a norm from reading the whole tensor again.
#pragma once

#include <vector>

#include "kernels/writer.h"

namespace pumice::kernels {

/// The shared memory that BlockSums needs for a tile.
int64_t block_sum_bytes(const ir::Node& node, int64_t lines, int64_t columns, int64_t run);

/// Threads leave their parts of the sums in a table in shared memory. A line of the table stands
/// for some of the tile's rows, and each cell is written by exactly one thread.
class BlockSums {
 public:
  /// A thread holds at least `run` consecutive columns, a power of two.
  BlockSums(Writer& k, const ir::Node& node, int64_t lines, int64_t columns, int64_t run);

  /// `column` counts from the tile's corner.
  void add(const Sym& line, const Sym& column, const Outcome& outcome);
  /// Writes the cells that were added to. Nothing more can be added to those.
  void flush();
  /// Waits for the workgroup, adds the table up and stores the sums.
  void finish(const Sym& first_row, const Sym& first_column);

 private:
  int64_t table_size() const { return lines_ * columns_ / span_; }

  Writer& k_;
  ir::Block block_;
  std::vector<ir::Store> stores_;
  int64_t lines_;
  int64_t columns_;
  int64_t span_;  // the columns in one cell
  std::optional<kir::Buffer> tables_;
  std::vector<kir::Element> cells_;
};

}  // namespace pumice::kernels
