// Contraction on cooperative matrices whose lanes are unknown. Operands reach the fragments through
// shared memory, and the results leave through it, one fragment of each subgroup at a time.
#include "kernels/generators.h"
#include "kernels/lanes.h"
#include "kernels/staging.h"

namespace pumice::kernels {

using kir::MatrixUse;
using kir::Value;

kir::Kernel staged_kernel(const Task& task, const Contraction& contraction, const Tile& tile) {
  const MatrixUnit& unit = task.target.matrix.value();
  const int64_t lanes = task.target.subgroup_size;
  const TileSize size = tile_size(Family::staged, task.node, tile, task.target);
  Writer k(task, {contraction.tiles(size.rows, size.columns), tile.workers() * lanes, lanes});
  const TileAccess access(k, task, contraction, size.rows, size.columns);
  const Syms worker = digits_of(k.subgroup(), {tile.workers_m, tile.workers_n});
  const auto first_row = [&](int64_t i) { return (worker[0] * tile.units_m + i) * unit.m; };
  const auto first_column = [&](int64_t j) { return (worker[1] * tile.units_n + j) * unit.n; };

  const int64_t pitch = size.depth + staged_row_padding;
  const auto operands = kir::Buffer::shared(k, "tile", DType::f16, size.shared_bytes / 2);
  const auto place = [&](const Sym& row, const Sym& depth) { return row * pitch + depth; };
  kir::Values sums(tile.units_m * tile.units_n, zero_accumulator(k, unit));

  const auto [lhs, rhs] = Staging::elements_of(access);
  constexpr int64_t halves_per_load = 8;
  const Staging staging = {k,        lhs,  rhs, size, tile.workers() * lanes, halves_per_load,
                           operands, place};
  staging.run(contraction.depth.size(), sums, [&] {
    for (int64_t depth = 0; depth < size.depth; depth += unit.k) {
      for (int64_t f = 0; f < std::ssize(sums); ++f) {
        const Value a = operands.load_matrix(matrix_type(unit, MatrixUse::a),
                                             place(first_row(f / tile.units_n), depth), pitch);
        const Value b =
            operands.load_matrix(matrix_type(unit, MatrixUse::b),
                                 place(first_column(f % tile.units_n) + size.rows, depth), pitch);
        sums[f] = mma(a, b, sums[f]);
      }
    }
  });

  const kir::Buffer results = operands.as(DType::f32);
  const Sym own = k.subgroup() * (unit.m * unit.n);
  const int64_t per_lane = unit.m * unit.n / lanes;
  for (int64_t f = 0; f < std::ssize(sums); ++f) {
    if (f > 0) k.barrier();
    results.store_matrix(sums[f], own, unit.n);
    k.barrier();
    std::vector<Outcome> outcomes;
    for (int64_t i = 0; i < per_lane; ++i) {
      const Sym element = k.lane() * per_lane + i;
      outcomes.push_back({access.at(first_row(f / tile.units_n) + element / unit.n,
                                    first_column(f % tile.units_n) + element % unit.n),
                          {results[own + element]}});
    }
    k.store(outcomes);
  }
  return k.complete();
}

}  // namespace pumice::kernels
