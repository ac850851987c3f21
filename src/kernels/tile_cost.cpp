#include "kernels/tile_cost.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/integers.h"
#include "base/lists.h"
#include "ir/walk.h"
#include "kernels/access.h"

namespace pumice::kernels {
namespace {

// Fitted on an H100 by bench/tile_sweep and bench/fit_tiles.py.
constexpr CostTerms matrix_weights = {
    {0.0182, 0, 11.6, 0, 0, 0, 7.31}, {547, 9.8, 12.8, 297}, {14.5, 0}};
constexpr CostTerms fma_weights = {
    {0.0808, 1.63, 2.22, 0, 0, 0.129, 70.1}, {338, 1.3, 32.1, 0}, {54.5, 0}};

constexpr CostTerms depthwise_weights = {{0, 4, 0.6, 0.6, 0, 0, 7}, {300, 1, 1, 0}, {3, 3}};

constexpr int64_t schedulers = 4;

int64_t arithmetic_work(const ir::Expr& operand) {
  return operand.is(ScalarOp::select) ? 1 : ir::arithmetic_cost({&operand, 1});
}

int64_t load_work(const Task& task, const ir::Expr& operand) {
  constexpr int64_t scalar_load = 4;
  const ir::Axis& along = task.node.inner.back();
  int64_t work = 0;
  for (const ir::Expr& load : ir::loads_in({&operand, 1})) {
    const ir::Value& value = task.graph.values[load.value()];
    if (value.is_prepacked) continue;
    const auto run = contiguous_run(task.graph, {load}, task.node.inner);
    const bool is_vector = run && run->variable == along.index && along.extent.range().hi % 4 == 0;
    work += is_vector ? static_cast<int64_t>(size_of(value.type.dtype)) / 4 : scalar_load;
  }
  return work;
}

template <size_t count>
std::array<double, count> reals(
    const int64_t (&values)[count]) {  // NOLINT(modernize-avoid-c-arrays)
  std::array<double, count> result{};
  std::ranges::transform(values, result.begin(),
                         [](int64_t value) { return static_cast<double>(value); });
  return result;
}

template <size_t count>
double dot(const std::array<double, count>& a, const std::array<double, count>& b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

CostTerms depthwise_terms(const Contraction& contraction, const Work& work, const Tile& tile,
                          const Target& target) {
  const int64_t groups =
      ceil_div(ceil_div(contraction.rows.size(), tile.units_m * tile.workers_m) *
                   ceil_div(contraction.batch.size(), tile.units_n * tile.workers_n),
               target.compute_units);
  const int64_t subgroups = groups * ceil_div(tile.workers(), 32);
  const int64_t turns = ceil_div(subgroups, schedulers);
  const int64_t taps = contraction.depth.size();
  const int64_t window = contraction.depth.run_length();
  const int64_t loads = taps + taps / window * (tile.units_m + window - 1);
  const int64_t products = taps * tile.units_m * tile.units_n;
  const int64_t operands = loads * (4 + tile.units_n * (1 + work.lhs));
  const int64_t epilogue = tile.units_m * tile.units_n * work.epilogue;
  const int64_t rounds = taps / tile.unroll;
  return {reals({0, subgroups * loads, turns * products, turns * operands, turns * epilogue,
                 subgroups * loads * tile.units_n, subgroups}),
          reals({rounds, products + operands, epilogue, loads}),
          reals({(products + operands) / rounds, epilogue})};
}

}  // namespace

Work ideal_work(const ir::Node& node) {
  const ir::Exprs stored =
      map_each(node.stores, [](const ir::Store& store) { return store.element; });
  return {
      arithmetic_work(node.lhs()) + std::ssize(node.reductions) - node.products, 0,
      ir::arithmetic_cost(stored) + 2 * std::ssize(ir::loads_in(stored)) + 2 * std::ssize(stored)};
}

Work work_of(const Task& task) {
  Work work = ideal_work(task.node);
  work.lhs += load_work(task, task.node.lhs());
  work.rhs = arithmetic_work(task.node.rhs()) + load_work(task, task.node.rhs());
  return work;
}

CostTerms cost_terms(Family family, const ir::Node& node, const Contraction& contraction,
                     const Work& work, const Tile& tile, const Target& target) {
  if (family == Family::depthwise) return depthwise_terms(contraction, work, tile, target);

  const TileSize size = tile_size(family, node, tile, target);
  const int64_t units_n = tile.units_n * node.products;
  const int64_t groups = ceil_div(contraction.tiles(size.rows, size.columns), target.compute_units);
  const int64_t resident =
      std::clamp<int64_t>(std::min(registers_per_unit / (size.registers * size.threads),
                                   3 * target.limits.shared_bytes / (size.shared_bytes + 1)),
                          1, 32);
  const int64_t waves = ceil_div(groups, resident);
  const int64_t subgroups =
      groups * ceil_div(size.threads, std::max<int64_t>(target.subgroup_size, 32));
  const int64_t turns = ceil_div(subgroups, schedulers);

  const int64_t steps = ceil_div(contraction.depth.size(), size.depth);
  const int64_t loop_rounds = (steps - tile.ahead) / tile.unroll;
  const int64_t written_steps = loop_rounds < 2 ? steps : steps - (loop_rounds - 1) * tile.unroll;
  const int64_t products = tile.units_m * units_n;
  const int64_t operands = tile.units_m * work.lhs + units_n * work.rhs;
  const int64_t area = size.rows * size.columns;
  const int64_t result_rounds = ceil_div(area, 4 * size.threads);
  const bool loops_over_results =
      family == Family::fragment && exchanges(tile) && result_rounds > max_unrolled_rounds;
  return {reals({groups * steps * size.depth * (size.rows + size.columns * node.products),
                 subgroups * steps * (tile.units_m + units_n), turns * steps * products,
                 turns * steps * operands, groups * area * work.epilogue,
                 exchanges(tile) ? groups * area * tile.slices * node.products : 0, subgroups}),
          reals({waves * ceil_div(steps, tile.ahead + 1), waves * steps * (products + operands),
                 waves * result_rounds * work.epilogue,
                 loops_over_results ? waves * result_rounds : 0}),
          reals({written_steps * (products + operands),
                 (loops_over_results ? 1 : result_rounds) * work.epilogue})};
}

double estimated_time(Family family, const CostTerms& terms) {
  const CostTerms& weights = family == Family::fma         ? fma_weights
                             : family == Family::depthwise ? depthwise_weights
                                                           : matrix_weights;
  // Throughput and latency overlap, but not perfectly.
  return std::hypot(dot(terms.throughput, weights.throughput),
                    dot(terms.latency, weights.latency)) +
         dot(terms.code, weights.code);
}

}  // namespace pumice::kernels
