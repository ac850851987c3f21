// The weights were fitted on an H100, by bench/tile_sweep and bench/fit_tiles.py.
#include "kernels/tile_cost.h"

#include <algorithm>
#include <cmath>

#include "base/integers.h"
#include "kernels/tile_size.h"

namespace pumice::kernels {
namespace {

constexpr int64_t schedulers = 4;

double real(int64_t count) { return static_cast<double>(count); }

double total(const std::vector<CostTerm>& terms) {
  double sum = 0;
  for (const CostTerm& term : terms) sum += term.count * term.weight;
  return sum;
}

/// How the workgroups of a kernel fill the busiest compute unit.
struct Occupancy {
  Occupancy(int64_t tiles, const TileSize& size, int64_t registers, const Target& target) {
    const int64_t count = ceil_div(tiles, target.compute_units);
    const int64_t granted =
        std::min({registers, max_registers_per_thread, registers_per_unit / size.threads});
    const int64_t resident =
        std::clamp<int64_t>(std::min(registers_per_unit / (granted * size.threads),
                                     3 * target.limits.shared_bytes / (size.shared_bytes + 1)),
                            1, 32);
    const int64_t all = count * ceil_div(size.threads, std::max<int64_t>(target.subgroup_size, 32));
    groups = real(count);
    subgroups = real(all);
    turns = real(ceil_div(all, schedulers));
    waves = real(ceil_div(count, resident));
    shared_bytes = real(std::min(count, resident) * size.shared_bytes);
    spills = registers > granted;
  }

  double groups;
  double subgroups;
  double turns;         ///< Subgroups per scheduler.
  double waves;         ///< Workgroups that run one after the other.
  bool spills;          ///< A thread wants more registers than it gets.
  double shared_bytes;  ///< In use at once. The first-level cache is that much smaller.
};

Cost fragment_cost(const ir::Node& node, const Contraction& contraction, const Work& work,
                   const Tile& tile, const TileSize& size, const Target& target) {
  const bool has_window = contraction.depth.axes().size() > 1;
  // The driver gets by with fewer than it would like, but each row of a window has its bounds.
  const int64_t registers = size.registers - 24 + (has_window ? 16 * tile.units_m : 0);
  const auto [groups, subgroups, turns, waves, spills, shared_bytes] =
      Occupancy(contraction.tiles(size.rows, size.columns), size, registers, target);
  const int64_t step_count = ceil_div(contraction.depth.size(), size.depth);
  const bool loops = (step_count - tile.ahead) / tile.unroll >= 2;
  const double steps = real(step_count);

  const int64_t units_n = tile.units_n * node.products;
  const double products = real(tile.units_m * units_n);
  const double loads = real(tile.units_m + units_n);
  const double conversions = real(tile.units_m * work.lhs + units_n * work.rhs);
  // Fragments that are fetched ahead have to be moved, unless each round ends where it began.
  const double moves = loops && tile.unroll % (tile.ahead + 1) != 0 ? loads : 0;
  const double taps = has_window && loops && tile.unroll < 9 ? real(tile.units_m) : 0;
  const double operands =
      groups * steps * real(size.depth * (size.rows + size.columns * node.products));
  const int64_t result_rounds = ceil_div(size.rows * size.columns, 4 * size.threads);
  const double epilogue = real(result_rounds * work.epilogue);
  const bool loops_over_results = tile.exchanges() && result_rounds > max_unrolled_rounds;
  const double statistics = real(std::ssize(node.reductions) - node.products);

  const double waits = waves * real(ceil_div(step_count, tile.ahead + 1));
  const double exchange_turns = real(tile.slices / size.copies - 1);
  return {.throughput = {{subgroups * steps * loads, 4.38},
                         {turns * steps * taps, 11.2},
                         {groups, 38.8}},
          .latency = {{waits, 66.4},
                      // The fewer tiles share a weight, the likelier that it comes from far memory.
                      {waits / std::sqrt(real(ceil_div(contraction.rows.size(), size.rows))), 294},
                      {waves * steps, 204},
                      {waves * steps * products, 18.4},
                      {waves * steps * conversions, 29.8},
                      {waves * steps * moves, 12.5},
                      {waves * exchange_turns * products, 52.2},
                      {waves * epilogue, 11.9}},
          .serial = {{tile.ahead == 0 ? waves * std::min(steps, 8.0) : 0, 78.7},
                     {operands, 0.00326},
                     {operands * shared_bytes, 1.96e-7},
                     {loops && tile.unroll > 1 && spills ? subgroups * steps : 0, 28},
                     {size.threads > 512 ? steps * loads : 0, 20.7},
                     {subgroups * statistics * real(tile.units_m) * (steps + 8), 2.08},
                     {exchange_turns, 832},
                     {loops_over_results ? waves * epilogue : 0, 5.93}}};
}

/// For the kernels that move their operands through shared memory.
Cost staging_cost(Family family, const Contraction& contraction, const Work& work, const Tile& tile,
                  const TileSize& size, const Target& target) {
  const auto [groups, subgroups, turns, waves, spills, shared_bytes] =
      Occupancy(contraction.tiles(size.rows, size.columns), size, size.registers, target);
  const double steps = real(ceil_div(contraction.depth.size(), size.depth));
  const double products = real(tile.units_m * tile.units_n);
  const double conversions = real(tile.units_m * work.lhs + tile.units_n * work.rhs);
  const double area = real(size.rows * size.columns);
  const bool in_registers = has_register_tiles(family);
  const int64_t words = size.depth / terms_per_word(family);
  return {
      .throughput = {{groups * steps * real(words * (size.rows + size.columns)),
                      in_registers ? 0.0941 : 0.0182},
                     {subgroups * steps * real(tile.units_m + tile.units_n), 0.586},
                     {turns * steps * products, in_registers ? 3.6 : 11.6},
                     {tile.exchanges() ? groups * area * real(tile.slices) : 0, 0.109},
                     {subgroups, in_registers ? 62.4 : 7.31}},
      .latency = {{waves * steps, in_registers ? 237 : 547.0},
                  {waves * steps * (products + conversions), in_registers ? 6.07 : 9.8},
                  {waves * std::ceil(area / real(4 * size.threads)) * real(work.epilogue), 7.76}},
      .serial = {{products + conversions, in_registers ? 132 : 14.5}}};
}

Cost depthwise_cost(const Contraction& contraction, const Work& work, const Tile& tile,
                    const TileSize& size, const Target& target) {
  const auto [groups, subgroups, turns, waves, spills, shared_bytes] =
      Occupancy(ceil_div(contraction.rows.size(), size.rows) *
                    ceil_div(contraction.batch.size(), size.columns),
                size, size.registers, target);
  const int64_t taps = contraction.depth.size() / tile.slices;
  const int64_t window = contraction.depth.run_length();
  const double loads = real(taps + ceil_div(taps, window) * (tile.units_m + window - 1));
  const double products = real(taps * tile.units_m * tile.units_n);
  const double conversions = loads * real(4 + tile.units_n * (1 + work.lhs));
  const double epilogue =
      real(ceil_div(tile.units_m, tile.slices) * tile.units_n * (work.epilogue + tile.slices - 1));
  return {.throughput = {{subgroups * loads, 1.02},
                         {turns * products, 1.94},
                         {turns * conversions, 0.0393},
                         {turns * epilogue, 1.39},
                         {subgroups, 4.61}},
          .latency = {{real(taps / tile.unroll) * std::ceil(subgroups / 32), 52.4},
                      {products + conversions, 1.42},
                      {epilogue, 2.15},
                      {tile.exchanges() ? 1.0 : 0, 459}}};
}

}  // namespace

double Cost::nanoseconds() const {
  return std::hypot(total(throughput), total(latency)) + total(serial);
}

Cost cost_of(Family family, const ir::Node& node, const Contraction& contraction, const Work& work,
             const Tile& tile, const Target& target) {
  const TileSize size = tile_size(family, node, tile, target);
  if (family == Family::fragment) return fragment_cost(node, contraction, work, tile, size, target);
  if (family == Family::depthwise) return depthwise_cost(contraction, work, tile, size, target);
  return staging_cost(family, contraction, work, tile, size, target);
}

}  // namespace pumice::kernels
