#include "kernels/tile_size.h"

#include <algorithm>

#include "kernels/block_sums.h"
#include "kernels/lanes.h"
#include "kernels/stages.h"

namespace pumice::kernels {
namespace {

/// Registers per thread, roughly.
int64_t registers(Family family, Tile tile, int64_t products, const Target& target) {
  tile.units_n *= products;
  const int64_t sums = tile.units_m * tile.units_n;
  if (has_register_tiles(family) || family == Family::depthwise)
    return 40 + sums + 2 * (tile.units_m + tile.units_n);
  const MatrixUnit& unit = target.matrix.value();
  const int64_t fragment = unit.m * unit.n / target.subgroup_size;
  return 40 + fragment * (sums + (tile.units_m + tile.units_n) * (tile.ahead + 1));
}

}  // namespace

int64_t block_sum_lines(Family family, const Tile& tile, const Target& target) {
  if (family == Family::depthwise) return tile.workers_m * (tile.exchanges() ? tile.units_m : 1);
  const MatrixUnit& unit = target.matrix.value();
  return tile.workers_m *
         (tile.exchanges() ? tile.units_m * unit.m : Lanes(unit).lanes_per_column());
}

TileSize tile_size(Family family, const ir::Node& node, const Tile& tile, const Target& target) {
  TileSize size = {tile.units_m * tile.workers_m, tile.units_n * tile.workers_n, 1, tile.workers()};
  size.registers = registers(family, tile, node.products, target);
  size.copies = tile.slices;
  if (family == Family::depthwise) {
    size.shared_bytes =
        block_sum_bytes(node, block_sum_lines(family, tile, target), size.columns, tile.units_n) +
        (tile.exchanges() ? 4 * tile.slices * size.rows * size.columns : 0);
    return size;
  }
  if (!has_register_tiles(family)) {
    size.rows *= target.matrix.value().m;
    size.columns *= target.matrix.value().n;
    size.threads *= target.subgroup_size;
  }
  const int64_t edge = size.rows + size.columns;
  const int64_t result_bytes = 4 * size.rows * size.columns * node.products;
  // A quarter of the shared memory is left for the other tables.
  const int64_t room = std::max<int64_t>(target.limits.shared_bytes * 3 / 4 / result_bytes, 1);
  while (family == Family::fragment && (size.copies > room || tile.slices % size.copies != 0))
    --size.copies;
  int64_t results = tile.exchanges() ? size.copies * result_bytes : 0;
  int64_t operands = 0;
  if (family == Family::fragment) {
    size.depth = Lanes::halves * target.matrix.value().k * tile.slices;
    results += 8 * tile.slices * size.rows;  // room for two sums per row
    if (node.block.columns > 0) {
      results +=
          block_sum_bytes(node, block_sum_lines(family, tile, target), size.columns,
                          std::min<int64_t>(Lanes(target.matrix.value()).columns_per_lane(), 4));
    }
  } else if (family == Family::staged) {
    size.depth = 2 * target.matrix.value().k;
    operands = 2 * edge * (size.depth + staged_row_padding);
    results = 4 * tile.workers() * target.matrix.value().m * target.matrix.value().n;
  } else {
    const int64_t words = 8 * tile.slices;
    size.depth = words * terms_per_word(family);
    operands = 4 * (edge + register_row_padding) * words;
  }
  size.shared_bytes = std::max(operands, results) + stage_bytes(node);
  return size;
}

}  // namespace pumice::kernels
