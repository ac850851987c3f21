#include "kernels/tiling.h"

#include <algorithm>
#include <cmath>

#include "base/integers.h"
#include "base/lists.h"
#include "ir/walk.h"
#include "kernels/access.h"
#include "kernels/lanes.h"

namespace pumice::kernels {
namespace {

using Pairs = std::vector<std::pair<int64_t, int64_t>>;

std::vector<Tile> combine(const Pairs& units, const Pairs& workers,
                          const std::vector<int64_t>& slices) {
  std::vector<Tile> tiles;
  for (const auto& [units_m, units_n] : units) {
    for (const auto& [workers_m, workers_n] : workers) {
      for (const int64_t count : slices) {
        tiles.push_back({units_m, units_n, workers_m, workers_n, count});
      }
    }
  }
  return tiles;
}

std::vector<Tile> all_tiles(Family family) {
  switch (family) {
    case Family::fragment:
      return combine({{1, 1}, {1, 2}, {1, 3}, {1, 4}, {2, 1}, {2, 2}, {2, 3}, {2, 4}, {4, 2}},
                     {{1, 1}, {2, 1}, {1, 2}, {2, 2}, {4, 1}, {1, 4}, {4, 2}, {2, 4}},
                     {1, 2, 3, 4, 6, 8, 9, 12, 16, 18, 24});
    case Family::staged:
      return combine({{1, 1}, {2, 2}, {4, 2}, {4, 4}}, {{1, 1}, {2, 2}, {2, 4}}, {1});
    default:
      return combine({{4, 4}, {8, 4}, {8, 8}}, {{4, 4}, {8, 4}, {8, 8}, {16, 8}, {16, 16}},
                     {1, 2, 4, 8, 16});
  }
}

/// A software driver takes seconds to compile an unrolled kernel, and gains little from running it.
Tile smallest_code(Family family) {
  return family == Family::fma ? Tile{4, 4, 8, 8} : Tile{1, 1, 2, 2};
}

/// The ways to write the loop of a fragment kernel.
std::vector<Tile> with_pipelinings(Tile tile, int64_t steps) {
  const int64_t loads = tile.units_m + tile.units_n;
  Pairs choices;  // steps ahead, and steps per round
  if (steps * loads <= 40)
    choices.emplace_back(std::min<int64_t>(steps, loads <= 4 ? 3 : 2), steps);
  if (steps >= 2) choices.emplace_back(0, 1);
  if (steps >= 4) choices.emplace_back(1, 1);
  if (steps >= 6 && loads <= 5) choices.emplace_back(2, 2);
  std::vector<Tile> tiles;
  for (const auto& [ahead, unroll] : choices) {
    tile.ahead = ahead;
    tile.unroll = unroll;
    tile.drains = false;
    tiles.push_back(tile);
    tile.drains = true;
    if (tile.slices == 1 && tile.units_m * tile.units_n > 2) tiles.push_back(tile);
  }
  return tiles;
}

/// Registers per thread, roughly.
int64_t registers(Family family, const Tile& tile, const Target& target) {
  const int64_t sums = tile.units_m * tile.units_n;
  if (family == Family::fma) return 40 + sums + 2 * (tile.units_m + tile.units_n);
  const MatrixUnit& unit = target.matrix.value();
  const int64_t fragment = unit.m * unit.n / target.subgroup_size;
  return 24 + fragment * (sums + (tile.units_m + tile.units_n) * std::max<int64_t>(tile.ahead, 1));
}

constexpr int64_t registers_per_unit = 65536;

double cost(Family family, const Contraction& contraction, const Tile& tile, const Target& target) {
  const TileSize size = tile_size(family, tile, target);
  const auto real = [](int64_t value) { return static_cast<double>(value); };
  const int64_t groups = ceil_div(contraction.tiles(size.rows, size.columns), target.compute_units);
  const int64_t resident = std::clamp<int64_t>(
      registers_per_unit / (registers(family, tile, target) * size.threads), 1, 32);
  const double waves = real(ceil_div(groups, resident));
  const double steps = real(ceil_div(contraction.depth.size(), size.depth));
  const double depth = steps * real(size.depth);
  const double area = real(size.rows * size.columns);
  const double edge = real(size.rows + size.columns);
  const double reuse = 1 / real(tile.units_m) + 1 / real(tile.units_n);

  // Nanoseconds that one compute unit spends.
  const double traffic = real(groups) * depth * edge * (family == Family::fma ? 0.06 : 0.03);
  const double arithmetic =
      real(groups) * depth * area *
      (family == Family::fma ? 0.004 * (1 + 2 * reuse) : 0.0002 * (1 + 2.5 * reuse));
  const double latency = waves * (600 + steps * (family == Family::fragment ? 80 : 400));
  const double exchange =
      tile.slices == 1 ? 0 : 60 * waves + real(groups) * area * real(tile.slices) * 0.03;
  const double launch = real(groups) * (20 + real(size.threads) * 0.15);
  return std::max(traffic, arithmetic) + 0.3 * std::min(traffic, arithmetic) + latency + exchange +
         launch;
}

}  // namespace

TileSize tile_size(Family family, const Tile& tile, const Target& target) {
  TileSize size = {tile.units_m * tile.workers_m, tile.units_n * tile.workers_n, 0, tile.workers(),
                   0};
  if (family != Family::fma) {
    size.rows *= target.matrix.value().m;
    size.columns *= target.matrix.value().n;
    size.threads *= target.subgroup_size;
  }
  const int64_t edge = size.rows + size.columns;
  int64_t results = exchanges(tile) ? 4 * tile.slices * size.rows * size.columns : 0;
  int64_t operands = 0;
  if (family == Family::fragment) {
    size.depth = Lanes::halves * target.matrix.value().k * tile.slices;
    results += 8 * tile.slices * size.rows;  // room for two sums per row
  } else if (family == Family::staged) {
    size.depth = 2 * target.matrix.value().k;
    operands = 2 * edge * (size.depth + staged_row_padding);
    results = 4 * tile.workers() * target.matrix.value().m * target.matrix.value().n;
  } else {
    size.depth = 8 * tile.slices;
    operands = 4 * (edge + fma_row_padding) * size.depth;
  }
  size.shared_bytes = std::max(operands, results);
  return size;
}

Work work_of(const Task& task) {
  const auto operand_work = [&](const ir::Expr& operand) {
    constexpr int64_t scalar_load = 4;
    const Sym& along = task.node.inner.back().index;
    int64_t work = operand.is(ScalarOp::select) ? 1 : ir::arithmetic_cost({&operand, 1});
    for (const ir::Expr& load : ir::loads_in({&operand, 1})) {
      const ir::Value& value = task.graph.values[load.value()];
      if (value.is_prepacked) continue;
      const auto run = contiguous_run(task.graph, {load}, task.node.inner);
      const bool is_vector =
          run && run->variable == along && task.node.inner.back().extent.range().hi % 4 == 0;
      work += is_vector ? static_cast<int64_t>(size_of(value.type.dtype)) / 4 : scalar_load;
    }
    return work;
  };
  const ir::Exprs stored =
      map_each(task.node.stores, [](const ir::Store& store) { return store.element; });
  return {
      operand_work(task.node.lhs()) +
          (task.node.kind == ir::Node::Kind::contract ? std::ssize(task.node.reductions) - 1 : 0),
      operand_work(task.node.rhs()),
      ir::arithmetic_cost(stored) + 2 * std::ssize(ir::loads_in(stored)) + 2 * std::ssize(stored)};
}

std::vector<Tile> ranked_tiles(Family family, const Task& task) {
  const Target& target = task.target;
  const Contraction contraction(task.node);
  std::vector<std::pair<double, Tile>> priced;
  for (const Tile& shape : all_tiles(family)) {
    const int64_t depth = tile_size(family, shape, target).depth;
    const int64_t steps = ceil_div(contraction.depth.size(), depth);
    // No slice may be left with nothing to do.
    if ((shape.slices - 1) * steps * depth / shape.slices >= contraction.depth.size()) continue;
    for (const Tile& tile :
         family == Family::fragment ? with_pipelinings(shape, steps) : std::vector{shape}) {
      const TileSize size = tile_size(family, tile, target);
      if (size.threads <= target.limits.threads &&
          size.shared_bytes <= target.limits.shared_bytes &&
          size.threads * registers(family, tile, target) <= registers_per_unit) {
        priced.emplace_back(cost(family, contraction, tile, target), tile);
      }
    }
  }
  std::ranges::stable_sort(priced, {}, [](const auto& entry) { return entry.first; });
  std::vector<Tile> tiles = map_each(priced, [](const auto& entry) { return entry.second; });
  if (target.is_software) tiles.insert(tiles.begin(), smallest_code(family));
  return tiles;
}

std::string describe(Family family, const Contraction& contraction, const Tile& tile,
                     const Target& target) {
  const TileSize size = tile_size(family, tile, target);
  return message("{}{}x{}x{}x{} in tiles of {}x{}, {} slices of {}x{} workers",
                 family == Family::staged ? "staged " : "", contraction.batch.size(),
                 contraction.rows.size(), contraction.columns.size(), contraction.depth.size(),
                 size.rows, size.columns, tile.slices, tile.workers_m, tile.workers_n);
}

}  // namespace pumice::kernels
