#include "kernels/staging.h"

#include "base/integers.h"

namespace pumice::kernels {

std::pair<Staging::Operand, Staging::Operand> Staging::elements_of(const TileAccess& access) {
  return {[&](const Sym& row, const Sym& depth) { return access.lhs(row, depth); },
          [&](const Sym& column, const Sym& depth) { return access.rhs(column, depth); }};
}

void Staging::run(int64_t depth, kir::Values& sums, const std::function<void()>& multiply) const {
  // This thread's elements of a step. Where a tile has fewer than the threads, some are spare.
  struct Slot {
    bool is_rhs;
    Sym row;
    Sym depth;
    kir::Value is_used;
  };
  std::vector<Slot> slots;
  for (const bool is_rhs : {false, true}) {
    const int64_t rows = is_rhs ? size.columns : size.rows;
    for (int64_t first = 0; first < rows * size.depth; first += threads * width) {
      const Syms at = digits_of(k.thread() * width + first, {size.depth, rows});
      for (int64_t i = 0; i < width; ++i)
        slots.push_back({is_rhs, at[1] % rows, at[0] + i, k.less(at[1], rows)});
    }
  }

  kir::Values fetched(slots.size());
  const auto fetch = [&](const Sym& step) {
    for (size_t i = 0; i < slots.size(); ++i) {
      const Sym position = step * size.depth + slots[i].depth;
      fetched[i] = (slots[i].is_rhs ? rhs : lhs)(slots[i].row, position);
    }
  };
  const auto publish = [&] {
    std::vector<kir::Element> elements;
    for (size_t i = 0; i < slots.size(); ++i) {
      const Slot& slot = slots[i];
      elements.push_back(
          {place(slot.row + (slot.is_rhs ? size.rows : 0), slot.depth), fetched[i], slot.is_used});
    }
    shared.store(elements);
    k.barrier();
  };
  const auto carried = [&] { return kir::pointers_to(sums); };

  fetch(0);
  publish();
  const int64_t steps = ceil_div(depth, size.depth);
  k.loop_carrying(steps, carried, [&](const Sym& step) {
    // The last step is fetched twice, so that no load needs a guard.
    if (steps > 1) fetch(k.index(k.value(min(step + 1, steps - 1)), steps));
    multiply();
    k.barrier();
    if (steps > 1) publish();
  });
}

}  // namespace pumice::kernels
