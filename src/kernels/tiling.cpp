#include "kernels/tiling.h"

#include <algorithm>
#include <set>

#include "base/integers.h"
#include "base/lists.h"
#include "kernels/contraction.h"
#include "kernels/packed_codes.h"
#include "kernels/tile_cost.h"
#include "kernels/tile_size.h"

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
      for (const int64_t workers : {1, 2, 4, 7, 8, 14, 16, 28, 32, 49, 64}) {
        const Tile tile = {positions, vector, workers, channels / vector, taps / window, 0, window};
        if (window < taps && window <= 16) tiles.push_back(tile);
        if (workers < 4) continue;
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
      return combine({{1, 1},
                      {1, 2},
                      {1, 3},
                      {1, 4},
                      {2, 1},
                      {2, 2},
                      {2, 3},
                      {2, 4},
                      {4, 2},
                      {4, 1},
                      {3, 3},
                      {4, 3}},
                     {{1, 1}, {2, 1}, {1, 2}, {2, 2}, {4, 1}, {1, 4}, {4, 2}, {2, 4}},
                     {1, 2, 3, 4, 6, 8, 9, 12, 16, 18, 24});
    case Family::staged:
      return combine({{1, 1}, {2, 2}, {4, 2}, {4, 4}}, {{1, 1}, {2, 2}, {2, 4}}, {1});
    default:
      return combine({{4, 4}, {8, 4}, {8, 8}, {16, 8}},
                     {{4, 4}, {8, 4}, {8, 8}, {16, 8}, {8, 16}, {16, 16}}, {1, 2, 4, 8, 16});
  }
}

/// A software driver takes seconds to compile an unrolled kernel, and gains little from running it.
Tile smallest_code(Family family, const Contraction& contraction) {
  const int64_t vector = power_of_two_dividing(contraction.batch.size(), 4);
  if (family == Family::depthwise) return {1, vector, 4, 16 / vector};
  return has_register_tiles(family) ? Tile{4, 4, 8, 8} : Tile{1, 1, 2, 2};
}

/// For few rows and a deep matrix of codes. A step loads so few bytes of those that only many
/// slices, each with many steps in flight, keep the memory busy: on an H200, four products of 4096
/// by 14336 in int4 take 51 us with this tile, 66 without unrolling, and 68 without slices.
std::optional<Tile> streaming_tile(Family family, const ir::Node& node,
                                   const Contraction& contraction, const Target& target) {
  constexpr int64_t many = 8;
  if (family != Family::fragment || !has_packed_codes(node.rhs())) return std::nullopt;
  Tile tile = {.slices = many, .unroll = node.products == 1 ? many : many / 2};
  const TileSize size = tile_size(family, node, tile, target);
  const int64_t steps = contraction.depth.size() / size.depth;
  if (contraction.rows.size() > size.rows || steps < many) return std::nullopt;
  const bool has_few_tiles = contraction.tiles(size.rows, size.columns) < 4 * target.compute_units;
  if (has_few_tiles && steps >= 2 * many) tile.slices *= 2;
  return tile;
}

/// The ways to write a kernel's loop over K, which takes `steps`.
std::vector<Tile> with_pipelinings(Family family, Tile tile, const ir::Node& node, int64_t steps) {
  if (family != Family::fragment) return {tile};
  const int64_t loads = tile.units_m + tile.units_n * node.products;
  const int64_t taps =
      product(sublist(extents_of(node.inner), 0, node.inner.size() - 1)).range().hi;
  Pairs choices;  // steps ahead, and steps per round
  if (steps * loads <= 40)
    choices.emplace_back(std::min<int64_t>(steps, loads <= 4 ? 3 : 2), steps);
  if (steps >= 2) choices.emplace_back(0, 1);
  if (steps >= 4) choices.emplace_back(1, 1);
  if (steps >= 5 && loads <= 6) choices.emplace_back(1, 2);
  if (steps >= 6 && loads <= 4) choices.emplace_back(2, 3);
  // With a whole window in each round, its taps are constants.
  if (taps > 2 && taps <= 9 && steps % taps == 0 && steps * loads > 40)
    choices.emplace_back(0, taps);
  std::vector<Tile> tiles;
  for (const auto& [ahead, unroll] : choices) {
    tile.ahead = ahead;
    tile.unroll = unroll;
    tile.drains = false;
    tiles.push_back(tile);
    tile.drains = true;
    if (tile.slices == 1 && tile.units_m * tile.units_n * node.products > 2) tiles.push_back(tile);
  }
  return tiles;
}

bool fits(Family family, const ir::Node& node, const Tile& tile, const Target& target) {
  constexpr int64_t max_fragments = 12;
  const TileSize size = tile_size(family, node, tile, target);
  // While one workgroup waits at its barriers, there should be room for another to run.
  const int64_t registers = registers_per_unit / (has_register_tiles(family) ? 2 : 1);
  // The driver can do with a quarter fewer registers than it would like.
  const int64_t needed = size.threads * std::min(size.registers, max_registers_per_thread) * 3 / 4;
  return size.threads <= target.limits.threads && size.shared_bytes <= target.limits.shared_bytes &&
         needed <= registers && tile.slices <= 4 * size.copies &&
         (family != Family::fragment ||
          tile.units_m * tile.units_n * node.products <= max_fragments) &&
         (node.block.rows == 0 || size.rows == node.block.rows) &&
         (node.block.columns == 0 || size.columns % node.block.columns == 0);
}

}  // namespace

std::vector<Tile> ranked_tiles(Family family, const ir::Node& node, const Work& work,
                               const Target& target) {
  const Contraction contraction(node);
  std::vector<std::pair<double, Tile>> priced;
  if (target.is_software && fits(family, node, smallest_code(family, contraction), target))
    priced.emplace_back(0, smallest_code(family, contraction));
  const std::optional<Tile> streaming = streaming_tile(family, node, contraction, target);
  if (streaming && fits(family, node, *streaming, target)) priced.emplace_back(0, *streaming);
  for (const Tile& shape : all_tiles(family, contraction)) {
    const int64_t depth = tile_size(family, node, shape, target).depth;
    const int64_t steps = ceil_div(contraction.depth.size(), depth);
    // No slice may be left with nothing to do.
    if ((shape.slices - 1) * steps * depth / shape.slices >= contraction.depth.size()) continue;
    for (const Tile& tile : with_pipelinings(family, shape, node, steps)) {
      if (!fits(family, node, tile, target)) continue;
      priced.emplace_back(cost_of(family, node, contraction, work, tile, target).nanoseconds(),
                          tile);
    }
  }
  return by_price(std::move(priced));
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
