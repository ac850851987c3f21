#include "kernels/tiling.h"

#include <algorithm>

#include "base/integers.h"
#include "base/lists.h"
#include "kernels/lanes.h"
#include "kernels/tile_cost.h"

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
  return std::min<int64_t>(
      40 + fragment * (sums + (tile.units_m + tile.units_n) * (tile.ahead + 1)), 255);
}

}  // namespace

TileSize tile_size(Family family, const Tile& tile, const Target& target) {
  TileSize size = {tile.units_m * tile.workers_m, tile.units_n * tile.workers_n, 0, tile.workers()};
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
  size.registers = registers(family, tile, target);
  return size;
}

std::vector<Tile> ranked_tiles(Family family, const Task& task) {
  const Target& target = task.target;
  const Contraction contraction(task.node);
  const Work work = work_of(task);
  std::vector<std::pair<double, Tile>> priced;
  for (const Tile& shape : all_tiles(family)) {
    const int64_t depth = tile_size(family, shape, target).depth;
    const int64_t steps = ceil_div(contraction.depth.size(), depth);
    // No slice may be left with nothing to do.
    if ((shape.slices - 1) * steps * depth / shape.slices >= contraction.depth.size()) continue;
    for (const Tile& tile :
         family == Family::fragment ? with_pipelinings(shape, steps) : std::vector{shape}) {
      const TileSize size = tile_size(family, tile, target);
      // The driver can do with a third fewer registers than it would like.
      if (size.threads <= target.limits.threads &&
          size.shared_bytes <= target.limits.shared_bytes &&
          size.threads * size.registers * 2 / 3 <= registers_per_unit) {
        priced.emplace_back(
            estimated_time(family, cost_terms(family, contraction, work, tile, target)), tile);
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
