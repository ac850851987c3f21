// Small layouts and shapes for property tests.
#pragma once

#include "base/lists.h"
#include "ir/layout.h"
#include "support/random.h"

namespace pumice::test {

inline ir::Layout random_layout(Random& random, int rank) {
  ir::Layout layout = ir::Layout::ordered(random.shuffled(sequence(0, rank)));
  for (const int axis : random.shuffled(sequence(0, rank))) {
    if (random.one_in(3)) layout = layout.packed(axis, random.between(2, 4));
  }
  return layout;
}

inline Syms random_shape(Random& random, int64_t rank) {
  Syms shape(rank);
  for (Sym& extent : shape) extent = random.between(1, 6);
  return shape;
}

}  // namespace pumice::test
