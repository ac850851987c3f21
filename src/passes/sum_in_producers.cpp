// A global pooling or a group norm sums a convolution's results over all positions. Each workgroup
// of the convolution can sum its own tile while it still holds it, which leaves the reduction a few
// partial sums to add, and no tensor to read.
#include <algorithm>

#include "base/integers.h"
#include "base/lists.h"
#include "ir/walk.h"
#include "kernels/contraction.h"
#include "kernels/generate.h"
#include "passes/located.h"
#include "passes/long_rows.h"
#include "passes/merging.h"
#include "passes/passes.h"
#include "passes/patterns.h"

namespace pumice::passes {
namespace {

using ir::Expr;
using ir::Node;

/// A reduction of fewer elements costs less than the producer would spend on it.
constexpr int64_t min_elements = 8192;
constexpr int64_t max_block_columns = 16;

/// Where one row of a reduction lies among its producer's results.
struct Extent {
  Sym image = 0;         ///< The rows before it, in units of `rows`.
  int64_t rows = 1;      ///< At the largest sizes.
  bool is_alone = true;  ///< No other rows come before or after those.
  Sym first_column = 0;  ///< A multiple of `columns`.
  int64_t columns = 1;
};

std::optional<Extent> find_extent(const Node& reduce, const kernels::Contraction& producer,
                                  const Located& at) {
  ir::Axes unmatched = reduce.inner;
  std::erase_if(unmatched, [](const ir::Axis& axis) { return axis.extent == 1; });
  const auto is_outer = [&](const Sym& a) {
    return !ir::uses_any(ir::index_exprs({&a, 1}), reduce.inner);
  };
  Extent extent;
  for (const ir::Axis& axis : producer.rows.axes()) {
    const Sym coordinate = at(Expr::index(axis.index)).sym();
    const auto is_summed = [&](const ir::Axis& inner) {
      return inner.index == coordinate && inner.extent == axis.extent;
    };
    if (std::erase_if(unmatched, is_summed) > 0) {
      extent.rows *= axis.extent.range().hi;
      continue;
    }
    if (extent.rows > 1 || !is_outer(coordinate)) return std::nullopt;
    extent.image = extent.image * axis.extent.range().hi + coordinate;
    extent.is_alone = false;
  }
  if (extent.rows == 1 || producer.channels().axes().size() != 1 || unmatched.size() > 1)
    return std::nullopt;
  extent.first_column = at(Expr::index(producer.channels().axes()[0].index)).sym();
  for (const ir::Axis& axis : unmatched) {
    if (!axis.extent.is_constant()) return std::nullopt;
    extent.first_column = extent.first_column - axis.index;
    extent.columns = axis.extent.constant();
  }
  const bool is_aligned =
      is_outer(extent.first_column) && extent.first_column % extent.columns == 0;
  return is_aligned ? std::optional(extent) : std::nullopt;
}

/// The one load that all of a node's sums are functions of.
std::optional<Expr> summed_load(const Node& node) {
  const ir::Exprs bodies = reduction_bodies(node);
  const ir::Exprs loads = ir::loads_in(bodies);
  if (loads.size() != 1) return std::nullopt;
  const ir::Rewriter hide(
      [&](const Expr& e) { return e.same_as(loads[0]) ? Expr::result(0, e.dtype()) : e; });
  const auto is_plain_sum = [](const ir::Reduction& r) {
    return r.op == ScalarOp::add && r.body.dtype() == DType::f32;
  };
  const bool is_plain = std::ranges::all_of(node.reductions, is_plain_sum) &&
                        ir::variables_in(map_each(bodies, std::cref(hide))).empty();
  return is_plain ? std::optional(loads[0]) : std::nullopt;
}

class SumMover {
 public:
  SumMover(ir::Graph& graph, const Target& target)
      : graph_(graph),
        target_(target),
        producers_(graph.producers()),
        is_fixed_(graph.fixed_values()) {}

  void try_to_move(Node& node) {
    Node reduce = node;
    unflatten_row(reduce);
    const std::optional<Expr> load = summed_load(reduce);
    if (!load || producers_[load->value()] < 0 || is_fixed_[load->value()]) return;
    Node& original = graph_.nodes[producers_[load->value()]];
    if (original.kind != Node::Kind::contract || original.block.rows > 0 ||
        !is_weight(original.rhs(), is_fixed_)) {
      return;
    }
    const ir::Store store = store_read_by(*load, original);
    const kernels::Contraction contraction(original);
    const auto at = Located::find(original, store, *load);
    const auto extent = at ? find_extent(reduce, contraction, *at) : std::nullopt;
    if (!extent) return;

    Node producer = original;
    const ir::Rewriter from_registers(
        [&](const Expr& e) { return e.same_as(*load) ? store.element : e; });
    for (const ir::Reduction& reduction : reduce.reductions) {
      producer.stores.push_back(
          {.value = graph_.add({.kept_because = "each workgroup sums its own tile"}),
           .element = from_registers(reduction.body),
           .is_block_sum = true});
    }
    producer.block.columns = power_of_two_dividing(extent->columns, max_block_columns);
    producer.block.rows =
        kernels::rows_for_block_sums(producer, extent->is_alone ? 0 : extent->rows, target_);
    if (producer.block.rows == 0 || !fits_bindings(producer, target_)) return;
    connect(producer, contraction, *extent, reduce);
    add_sources(producer, reduce);
    original = std::move(producer);
    node = std::move(reduce);
  }

 private:
  /// Places the producer's last stores, and has `reduce` add those up.
  void connect(Node& producer, const kernels::Contraction& contraction, const Extent& extent,
               Node& reduce) {
    const auto [rows, columns] = producer.block;
    const int64_t parts = ceil_div(extent.rows, rows);
    reduce.inner = ir::make_axes("r", Syms{extent.columns / columns, parts});
    const Syms index = {extent.first_column / columns + reduce.inner[0].index,
                        extent.image * parts + reduce.inner[1].index};
    // A tile beyond the run-time sizes stores nothing.
    Expr exists = ir::boolean(true);
    for (const Sym& condition : contraction.rows.any_exists(index[1] * rows, rows))
      exists = exists & Expr::nonnegative(condition);

    auto store = producer.stores.end() - std::ssize(reduce.reductions);
    for (ir::Reduction& reduction : reduce.reductions) {
      const kernels::Traversal& channels = contraction.channels();
      store->index = {channels.position() / columns, contraction.rows.position() / rows};
      graph_.values[store->value].type = ir::Type::dense(
          DType::f32,
          {ceil_div(channels.size(), columns), ceil_div(contraction.rows.size(), rows)});
      reduction.body =
          select(exists, Expr::load(store->value, DType::f32, ir::index_exprs(index)), 0);
      ++store;
    }
  }

  ir::Graph& graph_;
  const Target& target_;
  std::vector<int> producers_;
  std::vector<bool> is_fixed_;
};

}  // namespace

void sum_in_producers(ir::Graph& graph, const Target& target) {
  SumMover mover(graph, target);
  for (Node& node : graph.nodes) {
    if (is_divisible(node) && node.terms() >= min_elements) {
      mover.try_to_move(node);
    }
  }
  drop_unread_stores(graph);
}

}  // namespace pumice::passes
