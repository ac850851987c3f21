// Moving tiles of a contraction through shared memory: the part that the register tiles and the
// staged cooperative-matrix kernel have in common.
#pragma once

#include <functional>

#include "kernels/contraction.h"
#include "kernels/tile_size.h"

namespace pumice::kernels {

struct Staging {
  using Operand = std::function<kir::Value(const Sym& row, const Sym& depth)>;

  /// A and B, element by element.
  static std::pair<Operand, Operand> elements_of(const TileAccess& access);

  Writer& k;
  Operand lhs;
  Operand rhs;
  TileSize size;
  int64_t threads;
  /// Consecutive elements along K that a thread loads at once.
  int64_t width;
  kir::Buffer shared;
  /// The place in `shared` of an element. A's rows come first, and B's columns follow as more rows.
  std::function<Sym(const Sym& row, const Sym& depth)> place;

  /// Calls `multiply` for each step along `depth`, with that step's operands in shared memory. It
  /// may change `sums`. The next step's loads are in flight meanwhile. Afterwards nobody is
  /// still using `shared`.
  void run(int64_t depth, kir::Values& sums, const std::function<void()>& multiply) const;
};

}  // namespace pumice::kernels
