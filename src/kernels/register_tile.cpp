#include "kernels/register_tile.h"

namespace pumice::kernels {
namespace {

/// Words in the widest access.
constexpr int64_t vector = 4;

}  // namespace

RegisterTile::RegisterTile(const Task& task, const Contraction& contraction, const Tile& tile,
                           Family family, DType dtype)
    : tile_(tile),
      size_(tile_size(family, task.node, tile, task.target)),
      k_(task, {contraction.tiles(size_.rows, size_.columns), tile.workers()}),
      access_(k_, task, contraction, size_.rows, size_.columns),
      worker_(digits_of(k_.thread(), {tile.workers_n, tile.workers_m, tile.slices})),
      shared_(kir::Buffer::shared(k_, "tile", dtype, size_.shared_bytes / 4)) {
  size_.depth /= terms_per_word(family);
}

// A thread's vectors are spread out, so that neighbouring threads read neighbouring words.
Sym RegisterTile::row(int64_t i) const {
  return (worker_[1] + i / vector * tile_.workers_m) * vector + i % vector;
}

Sym RegisterTile::column(int64_t j) const {
  return (worker_[0] + j / vector * tile_.workers_n) * vector + j % vector;
}

void RegisterTile::run(int64_t depth, const Staging::Operand& lhs, const Staging::Operand& rhs,
                       kir::Values& sums, const Multiply& multiply) {
  const int64_t pitch = size_.rows + size_.columns + register_row_padding;
  const auto place = [&](const Sym& position, const Sym& word) { return word * pitch + position; };
  const Staging staging = {k_, lhs, rhs, size_, tile_.workers(), vector, shared_, place};
  staging.run(depth, sums, [&] {
    for (int64_t step = 0; step < size_.depth; step += tile_.slices) {
      kir::Values rows;
      kir::Values columns;
      for (int64_t i = 0; i < tile_.units_m; ++i)
        rows.push_back(shared_[place(row(i), slice() + step)]);
      for (int64_t j = 0; j < tile_.units_n; ++j)
        columns.push_back(shared_[place(column(j) + size_.rows, slice() + step)]);
      multiply(rows, columns);
    }
  });
}

kir::Kernel RegisterTile::finish(const kir::Values& sums) {
  if (tile_.slices == 1) {
    store_own(sums);
  } else {
    sum_slices_and_store(sums);
  }
  return k_.complete();
}

void RegisterTile::store_own(const kir::Values& sums) {
  for (int64_t i = 0; i < tile_.units_m; ++i) {
    std::vector<Outcome> outcomes;
    for (int64_t j = 0; j < tile_.units_n; ++j)
      outcomes.push_back({access_.at(row(i), column(j)), {sums[i * tile_.units_n + j]}});
    k_.store(outcomes);
  }
}

void RegisterTile::sum_slices_and_store(const kir::Values& sums) {
  const int64_t area = size_.rows * size_.columns;
  std::vector<kir::Element> partial;
  for (int64_t f = 0; f < tile_.units_m * tile_.units_n; ++f) {
    partial.push_back(
        {slice() * area + row(f / tile_.units_n) * size_.columns + column(f % tile_.units_n),
         sums[f], k_.boolean(true)});
  }
  shared_.store(partial);
  k_.barrier();
  for (int64_t first = 0; first < area; first += tile_.workers() * vector) {
    const Sym start = k_.thread() * vector + first;
    k_.when(k_.less(start, area), [&] {
      std::vector<Outcome> outcomes;
      for (int64_t i = 0; i < vector; ++i) {
        const kir::Value sum = kir::sum_of(
            tile_.slices, [&](int64_t other) { return shared_[start + other * area + i]; });
        outcomes.push_back({access_.at(start / size_.columns, start % size_.columns + i), {sum}});
      }
      k_.store(outcomes);
    });
  }
}

}  // namespace pumice::kernels
