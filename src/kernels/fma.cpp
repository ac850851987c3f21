// Contraction with plain multiply-adds, for fp32 and for devices without matrices. Each thread
// keeps a block of sums in registers, and reads its operands from shared memory four at a time.
#include "base/integers.h"
#include "kernels/generators.h"
#include "kernels/staging.h"

namespace pumice::kernels {

using kir::Value;

kir::Kernel fma_kernel(const Task& task, const Contraction& contraction, const Tile& tile) {
  constexpr int64_t run = 4;
  const TileSize size = tile_size(Family::fma, task.node, tile, task.target);
  Writer k(task, {contraction.tiles(size.rows, size.columns), tile.workers()});
  const TileAccess access(k, task, contraction, size.rows, size.columns);
  const Syms worker = digits_of(k.thread(), {tile.workers_n, tile.workers_m, tile.slices});
  // A thread's runs are spread out, so that neighbouring threads read neighbouring words.
  const auto row = [&](int64_t i) {
    return (worker[1] + i / run * tile.workers_m) * run + i % run;
  };
  const auto column = [&](int64_t j) {
    return (worker[0] + j / run * tile.workers_n) * run + j % run;
  };

  const int64_t pitch = size.rows + size.columns + fma_row_padding;
  const auto shared = kir::Buffer::shared(k, "tile", DType::f32, size.shared_bytes / 4);
  const auto place = [&](const Sym& position, const Sym& depth) {
    return depth * pitch + position;
  };
  kir::Values sums(tile.units_m * tile.units_n, k.number(0, DType::f32));

  const Staging staging = {k, access, size, tile.workers(), run, shared, place};
  staging.run(contraction.depth.size(), sums, [&] {
    for (int64_t step = 0; step < size.depth; step += tile.slices) {
      const Sym depth = worker[2] + step;
      for (int64_t i = 0; i < tile.units_m; ++i) {
        const Value a = shared[place(row(i), depth)];
        for (int64_t j = 0; j < tile.units_n; ++j) {
          Value& sum = sums[i * tile.units_n + j];
          sum = fma(a, shared[place(column(j) + size.rows, depth)], sum);
        }
      }
    }
  });

  if (tile.slices == 1) {
    for (int64_t i = 0; i < tile.units_m; ++i) {
      std::vector<Outcome> outcomes;
      for (int64_t j = 0; j < tile.units_n; ++j) {
        outcomes.push_back({access.at(row(i), column(j)), {sums[i * tile.units_n + j]}});
      }
      k.store(outcomes);
    }
    return k.complete();
  }

  const int64_t area = size.rows * size.columns;
  std::vector<kir::Element> partial;
  for (int64_t f = 0; f < std::ssize(sums); ++f) {
    partial.push_back(
        {worker[2] * area + row(f / tile.units_n) * size.columns + column(f % tile.units_n),
         sums[f], k.boolean(true)});
  }
  shared.store(partial);
  k.barrier();
  for (int64_t first = 0; first < area; first += tile.workers() * run) {
    const Sym start = k.thread() * run + first;
    k.when(k.less(start, area), [&] {
      std::vector<Outcome> outcomes;
      for (int64_t i = 0; i < run; ++i) {
        Value sum = shared[start + i];
        for (int64_t slice = 1; slice < tile.slices; ++slice)
          sum = sum + shared[start + slice * area + i];
        outcomes.push_back({access.at(start / size.columns, start % size.columns + i), {sum}});
      }
      k.store(outcomes);
    });
  }
  return k.complete();
}

}  // namespace pumice::kernels
