#include "kernels/attention.h"

#include <algorithm>
#include <cmath>

#include "base/integers.h"
#include "kernels/lanes.h"

namespace pumice::kernels {
namespace {

/// Fragments across one head.
constexpr int64_t max_fragments = 16;

ir::Node mixing_node(const ir::Node& node) {
  return {ir::Node::Kind::contract, node.axes, {node.inner[0]}, {node.reductions[3]}};
}

/// The weights depend on whatever the query and the key do, although they only name their product.
Contraction mix_of(const ir::Node& node) {
  ir::Node mix = mixing_node(node);
  mix.reductions[0] = ir::sum_of_products(node.reductions[0].body + mix.lhs(), mix.rhs());
  return Contraction(mix);
}

/// With a few queries in a few workgroups, all that counts is how often each waits for memory. On
/// an H200, 3 heads over 256 keys take 6.5 us with this tile, 7.7 without loading ahead, and 8.1
/// with the best of the others.
std::optional<Tile> decoding_tile(const Attention& attention, int64_t steps, int64_t across,
                                  const Target& target) {
  const MatrixUnit& unit = target.matrix.value();
  const Tile tile = {.units_n = across % 2 == 0 ? across / 2 : across,
                     .slices = std::min<int64_t>(steps, 8),
                     .ahead = 1};
  // A software driver takes it for any number of heads, so that tests meet it.
  const bool suits = attention.mix.rows.size() < unit.m &&
                     attention.width.size() <= max_fragments / 2 * unit.k &&
                     (target.is_software ||
                      attention.mix.tiles(unit.m, tile.units_n * unit.n) <= target.compute_units);
  const bool fits = tile.workers() * target.subgroup_size <= target.limits.threads &&
                    attention_shared_bytes(attention, tile, unit) <= target.limits.shared_bytes;
  return suits && fits ? std::optional(tile) : std::nullopt;
}

}  // namespace

Attention::Attention(const ir::Node& node)
    : query(node.lhs()),
      key(node.rhs()),
      score(node.reductions[1].body),
      value(mixing_node(node).rhs()),
      undefined(mixing_node(node).lhs().is(ScalarOp::select) ? 0 : NAN),
      mix(mix_of(node)),
      width(ir::Axes{node.inner[1]}) {}

int64_t attention_shared_bytes(const Attention& attention, const Tile& tile,
                               const MatrixUnit& unit) {
  const int64_t rows = std::min(tile.workers_m * tile.units_m * unit.m, attention.mix.rows.size());
  return 4 * tile.slices * rows * (tile.units_n * unit.n + attention_row_extra);
}

kir::Value softmax_weight(kir::Value score, kir::Value top) {
  return kir::apply(ScalarOp::exp, {score - select(equal(top, -INFINITY), top.like(0), top)});
}

bool can_run_attention(const ir::Node& node) {
  const Attention attention(node);
  return !ir::uses_any({&attention.query, 1}, attention.mix.depth.axes()) &&
         !ir::uses_any({&attention.key, 1}, attention.mix.rows.axes());
}

bool has_matrix_attention(const ir::Node& node, const Target& target) {
  if (!node.half_operands || !target.matrix || !target.matrix->lanes) return false;
  if (target.avoids_matrix_attention) return false;
  const MatrixUnit& unit = *target.matrix;
  const Attention attention(node);
  return unit.lanes->a == unit.lanes->c && unit.n == unit.k &&
         std::max(attention.width.size(), attention.mix.columns.size()) <= max_fragments * unit.n &&
         !attention_tiles(attention, target).empty();
}

std::vector<Tile> attention_tiles(const Attention& attention, const Target& target) {
  const MatrixUnit& unit = target.matrix.value();
  const int64_t steps = ceil_div(attention.mix.depth.size(), Lanes::halves * unit.k);
  const auto real = [](int64_t value) { return static_cast<double>(value); };
  const int64_t across = ceil_div(attention.mix.columns.size(), unit.n);
  std::vector<std::pair<double, Tile>> priced;
  if (const auto tile = decoding_tile(attention, steps, across, target))
    priced.emplace_back(0, *tile);
  for (const int64_t units : {1, 2}) {
    for (const int64_t workers : {1, 2, 4}) {
      for (const int64_t slices : {1, 2, 3, 4, 6, 8, 9, 11}) {
        // Loading keys a step ahead hides the wait for them: 5 % of Whisper's encoder on an H200.
        const Tile tile = {.units_m = units,
                           .units_n = across,
                           .workers_m = workers,
                           .slices = slices,
                           .ahead = steps > 2 * slices ? 1 : 0};
        const int64_t threads = tile.workers() * target.subgroup_size;
        const int64_t registers =
            64 + units * (16 + attention.width.size() / 4 + attention.mix.columns.size() / 2);
        if (slices > steps ||
            threads > std::min<int64_t>(target.limits.threads, units > 1 ? 256 : 352) ||
            (units > 1 && registers > 224) ||
            attention_shared_bytes(attention, tile, unit) > target.limits.shared_bytes) {
          continue;
        }
        // In steps of one subgroup. A compute unit has the registers for about ten at once.
        const int64_t groups =
            ceil_div(attention.mix.tiles(units * workers * unit.m, attention.mix.columns.size()),
                     target.compute_units);
        const double work = real(ceil_div(steps, slices) + 2) * (0.3 + 0.7 * real(units));
        const double cost = work * std::max(1.0, real(groups * tile.workers()) / 10);
        priced.emplace_back(target.is_software ? real(units * tile.workers()) : cost, tile);
      }
    }
  }
  return by_price(std::move(priced));
}

}  // namespace pumice::kernels
