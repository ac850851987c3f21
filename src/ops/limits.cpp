#include "ops/limits.h"

#include <algorithm>

#include "base/error.h"

namespace pumice::ops {
namespace {

constexpr size_t max_rank = 16;
constexpr int max_atoms = 1024;

/// Takes one from `budget` for each atom, as often as it occurs.
bool fits(const Sym& size, int& budget) {
  return std::ranges::all_of(size.terms(), [&](const Sym::Term& term) {
    --budget;
    return budget >= 0 && std::ranges::all_of(term.atom->operands, [&](const Sym& operand) {
             return fits(operand, budget);
           });
  });
}

}  // namespace

void require_rank(size_t rank) {
  require<UnsupportedError>(rank <= max_rank, "rank {} exceeds the limit of {}", rank, max_rank);
}

void require_countable(const Syms& shape) {
  int64_t room = max_elements;
  for (const Sym& extent : shape) room /= std::max<int64_t>(extent.range().lo, 1);
  require<UnsupportedError>(room > 0, "the shape {} is too large for any memory", shape);
}

bool is_intricate(const Sym& size) {
  int budget = max_atoms;
  return !fits(size, budget);
}

}  // namespace pumice::ops
