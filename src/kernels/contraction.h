// The implicit-GEMM core: any contraction, seen as
//
//   C[b, m, n] = sum over k of A[b, m, k] * B[b, n, k]
//
// The inner loops get their operands and give their results through a TileAccess, and so know
// nothing of convolutions, layouts or what was fused.
#pragma once

#include "kernels/traversal.h"
#include "kernels/writer.h"

namespace pumice::kernels {

/// A node's axes, sorted by which operands use them.
struct Contraction {
  explicit Contraction(const ir::Node& node);

  Traversal batch;    ///< Both operands.
  Traversal rows;     ///< Only the left one.
  Traversal columns;  ///< Only the right one.
  Traversal depth;    ///< The inner axes.

  /// Workgroups, with tiles of this size.
  int64_t tiles(int64_t height, int64_t width) const;
  /// What tiles and blocks run across: the columns, or the batch if there is only one column.
  const Traversal& channels() const { return columns.size() > 1 ? columns : batch; }
};

/// One workgroup's view of a contraction. Rows and columns count from its tile's corner. Elements
/// beyond the depth are zero; those beyond the rows or columns are anything, and are not stored.
class TileAccess {
 public:
  /// Ends the workgroup at once if its tile lies outside the run-time sizes.
  TileAccess(Writer& k, const Task& task, const Contraction& contraction, int64_t height,
             int64_t width);

  kir::Value lhs(const Sym& row, const Sym& depth) const;
  kir::Value rhs(const Sym& column, const Sym& depth, int product = 0) const;
  /// Points to load at: this workgroup's batch, and with it a row or a column, or another if
  /// that has none.
  Point batch() const;
  Point row(const Sym& row) const;
  Point column(const Sym& column) const;
  /// The point of a result, to give to Writer::store.
  Point at(const Sym& row, const Sym& column) const;
  const Sym& first_row() const { return first_row_; }
  const Sym& first_column() const { return first_column_; }

 private:
  Writer& k_;
  const Task& task_;
  const Contraction& contraction_;
  Sym batch_;
  Sym first_row_;
  Sym first_column_;
};

/// Splits `number` into digits of these sizes, the fastest first.
Syms digits_of(const Sym& number, const std::vector<int64_t>& sizes);

}  // namespace pumice::kernels
