// What the kernels of multiply-adds and of integer dot products have in common. Each thread keeps a
// block of sums in registers, and reads its operands from shared memory four words at a time.
#pragma once

#include "kernels/staging.h"

namespace pumice::kernels {

class RegisterTile {
 public:
  /// Takes a word of each of this thread's rows, and one of each of its columns.
  using Multiply = std::function<void(const kir::Values& rows, const kir::Values& columns)>;

  /// `dtype` is that of the operands' words and of the sums.
  RegisterTile(const Task& task, const Contraction& contraction, const Tile& tile, Family family,
               DType dtype);

  Writer& writer() { return k_; }
  const TileAccess& access() const { return access_; }

  /// Where this thread's rows and columns are in the tile, and which slice of K it takes.
  Sym row(int64_t i) const;
  Sym column(int64_t j) const;
  const Sym& slice() const { return worker_[2]; }

  /// Calls `multiply` for this thread's share of `depth` words. It may change `sums`.
  void run(int64_t depth, const Staging::Operand& lhs, const Staging::Operand& rhs,
           kir::Values& sums, const Multiply& multiply);
  /// Stores the results, given this thread's `sums` row by row.
  kir::Kernel finish(const kir::Values& sums);

 private:
  void store_own(const kir::Values& sums);
  void sum_slices_and_store(const kir::Values& sums);

  Tile tile_;
  TileSize size_;  // with its depth in words
  Writer k_;
  TileAccess access_;
  Syms worker_;  // this thread's place along N, M and K
  kir::Buffer shared_;
};

}  // namespace pumice::kernels
