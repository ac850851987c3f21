#include "kernels/tiling.h"

#include <algorithm>
#include <set>

#include "base/integers.h"
#include "base/lists.h"
#include "kernels/block_sums.h"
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

std::vector<Tile> depthwise_tiles(const Contraction& contraction) {
  // A workgroup spans a pack of channels, as the convolutions around it want them.
  const int64_t channels = std::min<int64_t>(ceil_power_of_two(contraction.batch.size()), 32);
  const int64_t taps = contraction.depth.size();
  const int64_t window = std::min(contraction.depth.run_length(), taps);
  std::vector<Tile> tiles;
  for (const int64_t vector : {1, 2, 4, 8}) {
    if (vector < power_of_two_dividing(contraction.batch.size(), 2) ||
        contraction.batch.size() % vector != 0)
      continue;
    for (const int64_t positions : {1, 2, 4, 7}) {
      if (contraction.rows.run_length() % positions != 0) continue;
      for (const int64_t workers : {4, 7, 8, 14, 16, 28, 32, 49, 64}) {
        for (const int64_t unroll :
             std::set<int64_t>{window > 16 ? 1 : window, taps > 64 ? 1 : taps})
          tiles.push_back({positions, vector, workers, channels / vector, 1, 0, unroll});
      }
    }
  }
  return tiles;
}

std::vector<Tile> all_tiles(Family family, const Contraction& contraction) {
  switch (family) {
    case Family::depthwise: return depthwise_tiles(contraction);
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
Tile smallest_code(Family family, const Contraction& contraction) {
  const int64_t vector = power_of_two_dividing(contraction.batch.size(), 4);
  if (family == Family::depthwise) return {1, vector, 4, 16 / vector};
  return family == Family::fma ? Tile{4, 4, 8, 8} : Tile{1, 1, 2, 2};
}

/// The ways to write the loop of a fragment kernel.
std::vector<Tile> with_pipelinings(Tile tile, int64_t steps, int64_t products) {
  const int64_t loads = tile.units_m + tile.units_n * products;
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
    if (tile.slices == 1 && tile.units_m * tile.units_n * products > 2) tiles.push_back(tile);
  }
  return tiles;
}

/// Registers per thread, roughly.
int64_t registers(Family family, Tile tile, int64_t products, const Target& target) {
  tile.units_n *= products;
  const int64_t sums = tile.units_m * tile.units_n;
  if (family == Family::fma || family == Family::depthwise)
    return 40 + sums + 2 * (tile.units_m + tile.units_n);
  const MatrixUnit& unit = target.matrix.value();
  const int64_t fragment = unit.m * unit.n / target.subgroup_size;
  return std::min<int64_t>(
      40 + fragment * (sums + (tile.units_m + tile.units_n) * (tile.ahead + 1)), 255);
}

bool fits(Family family, const ir::Node& node, const Tile& tile, const Target& target) {
  constexpr int64_t max_fragments = 12;
  const TileSize size = tile_size(family, node, tile, target);
  // The driver can do with a third fewer registers than it would like.
  return size.threads <= target.limits.threads && size.shared_bytes <= target.limits.shared_bytes &&
         size.threads * size.registers * 2 / 3 <= registers_per_unit &&
         (family != Family::fragment ||
          tile.units_m * tile.units_n * node.products <= max_fragments) &&
         (node.block.rows == 0 || size.rows == node.block.rows) &&
         (node.block.columns == 0 || size.columns % node.block.columns == 0);
}

}  // namespace

int64_t block_sum_lines(const Tile& tile, const Target& target) {
  const MatrixUnit& unit = target.matrix.value();
  return tile.workers_m *
         (exchanges(tile) ? tile.units_m * unit.m : Lanes(unit).lanes_per_column());
}

TileSize tile_size(Family family, const ir::Node& node, const Tile& tile, const Target& target) {
  TileSize size = {tile.units_m * tile.workers_m, tile.units_n * tile.workers_n, 1, tile.workers()};
  size.registers = registers(family, tile, node.products, target);
  if (family == Family::depthwise) {
    size.shared_bytes = block_sum_bytes(node, tile.workers_m, size.columns, tile.units_n);
    return size;
  }
  if (family != Family::fma) {
    size.rows *= target.matrix.value().m;
    size.columns *= target.matrix.value().n;
    size.threads *= target.subgroup_size;
  }
  const int64_t edge = size.rows + size.columns;
  int64_t results =
      exchanges(tile) ? 4 * tile.slices * size.rows * size.columns * node.products : 0;
  int64_t operands = 0;
  if (family == Family::fragment) {
    size.depth = Lanes::halves * target.matrix.value().k * tile.slices;
    results += 8 * tile.slices * size.rows;  // room for two sums per row
    if (node.block.columns > 0) {
      results +=
          block_sum_bytes(node, block_sum_lines(tile, target), size.columns,
                          std::min<int64_t>(Lanes(target.matrix.value()).columns_per_lane(), 4));
    }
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

std::vector<Tile> ranked_tiles(Family family, const ir::Node& node, const Work& work,
                               const Target& target) {
  const Contraction contraction(node);
  std::vector<std::pair<double, Tile>> priced;
  if (target.is_software && fits(family, node, smallest_code(family, contraction), target))
    priced.emplace_back(0, smallest_code(family, contraction));
  for (const Tile& shape : all_tiles(family, contraction)) {
    const int64_t depth = tile_size(family, node, shape, target).depth;
    const int64_t steps = ceil_div(contraction.depth.size(), depth);
    // No slice may be left with nothing to do.
    if ((shape.slices - 1) * steps * depth / shape.slices >= contraction.depth.size()) continue;
    for (const Tile& tile : family == Family::fragment
                                ? with_pipelinings(shape, steps, node.products)
                                : std::vector{shape}) {
      if (!fits(family, node, tile, target)) continue;
      priced.emplace_back(
          estimated_time(family, cost_terms(family, node, contraction, work, tile, target)), tile);
    }
  }
  return by_price(std::move(priced));
}

std::vector<Tile> by_price(std::vector<std::pair<double, Tile>> priced) {
  std::ranges::stable_sort(priced, {}, [](const auto& entry) { return entry.first; });
  return map_each(priced, [](const auto& entry) { return entry.second; });
}

std::string describe(Family family, const ir::Node& node, const Tile& tile, const Target& target) {
  const Contraction contraction(node);
  const TileSize size = tile_size(family, node, tile, target);
  return message("{}{}x{}x{}x{} in tiles of {}x{}, {} slices of {}x{} workers",
                 family == Family::staged ? "staged " : "", contraction.batch.size(),
                 contraction.rows.size(), contraction.columns.size() * node.products,
                 contraction.depth.size(), size.rows, size.columns * node.products, tile.slices,
                 tile.workers_m, tile.workers_n);
}

}  // namespace pumice::kernels
