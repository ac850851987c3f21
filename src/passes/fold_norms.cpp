// A product with weights need not wait for the norm before it:
//
//   sum(((x - mean) * scale * gain + shift) * w)
//     = scale * (sum(x * gain * w) - mean * sum(gain * w)) + sum(shift * w)
//
// The two sums over w are constants. Only the row's mean and scale are left, and the contraction
// can find those from the rows of x that it loads anyway. If something later reads the norm
// too, as a residual connection does, the contraction leaves those two numbers for it.
#include <algorithm>

#include "base/lists.h"
#include "ir/walk.h"
#include "kernels/generate.h"
#include "passes/located.h"
#include "passes/merging.h"
#include "passes/norm.h"
#include "passes/passes.h"
#include "passes/patterns.h"

namespace pumice::passes {
namespace {

using ir::Expr;
using ir::Exprs;
using ir::Node;

/// Each tile of columns repeats the statistics. Beyond this many multiply-adds that costs more than
/// the barrier it saves, so the norm's kernel stays and hands them over. The weights are the same
/// either way, so that all sizes can share them.
constexpr int64_t max_work_with_statistics = 1'000'000'000;

Expr result(int reduction) { return Expr::result(reduction, DType::f32); }

Expr length_of(const Node& node) { return Expr::index(node.inner[0].extent).cast(DType::f32); }

/// `statistic`, which is in terms of a norm's reductions, in terms of a contraction's own sums.
Expr from_own_sums(const Node& node, const Norm& norm, const Expr& statistic) {
  const Expr squares = result(node.products);
  const Expr sum = result(node.products + 1);
  // The difference cancels little: x has only fp16's digits, and these sums have fp32's.
  const Exprs sums =
      norm.mean ? Exprs{sum, max(squares - sum * sum / length_of(node), 0)} : Exprs{squares};
  return ir::Rewriter([&](const Expr& e) {
    return e.kind() == Expr::Kind::result ? sums[e.value()] : e;
  })(statistic);
}

/// Whether `index` takes each value within `shape` once as `axes` take theirs.
bool covers(const Syms& index, const Syms& shape, const ir::Axes& axes) {
  if (product(shape) != product(extents_of(axes))) return false;
  if (flatten(index, shape) == flatten(indices_of(axes), extents_of(axes))) return true;
  return std::ranges::all_of(axes,
                             [&](const ir::Axis& axis) { return contains(index, axis.index); });
}

class NormFolder {
 public:
  NormFolder(ir::Graph& graph, const Target& target)
      : graph_(graph),
        target_(target),
        producers_(graph.producers()),
        readers_(graph.readers()),
        depths_(graph.depths()),
        is_fixed_(graph.fixed_values()) {}

  std::vector<Node> run() {
    for (int node = 0; node < std::ssize(graph_.nodes); ++node) {
      const Node& n = graph_.nodes[node];
      if (n.kind == Node::Kind::contract && n.inner.size() == 1 && !n.keeps_fp32 &&
          kernels::can_sum_rows(n, target_) && is_weight(n.rhs(), is_fixed_) &&
          fits_bindings(n, target_, 2 * n.products + 2)) {
        try_to_fold(node);
      }
    }
    for (const Fold& fold : folds_) try_to_hand_over(fold);
    return std::move(added_);
  }

 private:
  /// A contraction that finds the statistics of a norm.
  struct Fold {
    int node;
    ir::Store result;  // the norm's
    Norm norm;
    Located at;
  };

  void try_to_fold(int place) {
    Node& node = graph_.nodes[place];
    const Expr y = without_casts(node.lhs());
    if (y.kind() != Expr::Kind::load || producers_[y.value()] < 0) return;
    Node& source = graph_.nodes[producers_[y.value()]];
    const ir::Store store = store_read_by(y, source);
    const auto norm = read_norm(source, store.element, is_fixed_);
    const auto at = Located::find(source, store, y);
    if (!norm || !at || !at->walks_row(source, node.inner[0])) return;
    // x becomes an fp16 operand, so it must be one that fits; and gains must not vary by row.
    const Expr x = without_casts(norm->x);
    const Expr affine = (*at)(norm->gain + norm->shift);
    if (x.kind() != Expr::Kind::load || graph_.values[x.value()].type.dtype != DType::f16 ||
        !std::ranges::all_of(ir::variables_in({&affine, 1}),
                             [&](const Sym& v) { return v == node.inner[0].index; })) {
      return;
    }

    const bool is_small = node.terms() * node.products <= max_work_with_statistics;
    const auto statistic = [&](const Expr& expr) {
      return is_small ? from_own_sums(node, *norm, expr) : (*at)(from_norm(source, expr));
    };
    Exprs folded;
    for (int p = 0; p < node.products; ++p) {
      // Rounded here, so that the sum of the weights is that of the ones the kernel multiplies by.
      const Expr weights = widen(((*at)(norm->gain) * node.rhs(p)).cast(DType::f16));
      const auto [weight_sum, bias] =
          sum_columns(node, weights, (*at)(norm->shift) * node.rhs(p), *norm);
      node.reductions[p] = ir::sum_of_products((*at)(norm->x), weights);
      const Expr centred = norm->mean ? result(p) - statistic(*norm->mean) * weight_sum : result(p);
      folded.push_back(centred * statistic(norm->scale) + bias);
    }
    const ir::Rewriter finish(
        [&](const Expr& e) { return e.kind() == Expr::Kind::result ? folded[e.value()] : e; });
    for (ir::Store& own : node.stores) own.element = finish(own.element);
    add_sources(node, source);
    if (!is_small) return;
    node.reductions.push_back({ScalarOp::add, node.lhs() * node.lhs()});
    if (norm->mean) node.reductions.push_back({ScalarOp::add, node.lhs()});
    folds_.push_back({place, store, *norm, *at});
  }

  /// Lets the norm's other readers compute it from x, and from the statistics that `fold` finds.
  void try_to_hand_over(const Fold& fold) {
    const ir::ValueId y = fold.result.value;
    const Node& source = graph_.nodes[producers_[y]];
    Node& node = graph_.nodes[fold.node];
    std::vector<int> readers = readers_[y];
    std::erase_if(readers, [&](int reader) { return !contains(graph_.nodes[reader].inputs(), y); });
    const auto can_recompute = [&](int reader) {
      return depths_[reader] > depths_[fold.node] &&
             reads_only_at_the_end(graph_.nodes[reader], source, fold.result);
    };
    ir::Store statistic = {.index = map_each(source.axes, [&](const ir::Axis& axis) {
                             return fold.at(Expr::index(axis.index)).sym();
                           })};
    ir::Axes rows;
    for (const ir::Axis& axis : node.axes) {
      if (ir::uses_any(ir::index_exprs(statistic.index), {axis}))
        rows.push_back(axis);
      else
        statistic.conditions.push_back(-axis.index);
    }
    if (readers.empty() || graph_.values[y].role == ir::Value::Role::output ||
        !covers(statistic.index, extents_of(source.axes), rows) ||
        !std::ranges::all_of(readers, can_recompute)) {
      return;
    }

    const auto leave = [&](const Expr& expr) {
      statistic.value = add_statistic(source);
      statistic.element = from_own_sums(node, fold.norm, expr);
      node.stores.push_back(statistic);
      return Expr::load(statistic.value, DType::f32, ir::index_exprs(indices_of(source.axes)));
    };
    const Norm& norm = fold.norm;
    const Expr centred = norm.mean ? norm.x - leave(*norm.mean) : norm.x;
    const Expr recomputed = centred * leave(norm.scale) * norm.gain + norm.shift;
    for (const int reader : readers) {
      graph_.nodes[reader].rewrite(ir::Rewriter([&](const Expr& e) {
        if (e.kind() != Expr::Kind::load || e.value() != y) return e;
        return Located::find(source, fold.result, e).value()(recomputed).cast(e.dtype());
      }));
      add_sources(graph_.nodes[reader], source);
    }
  }

  /// Whether `reader` loads what `store` stores only for its own stores, where it is cheap to redo.
  bool reads_only_at_the_end(const Node& reader, const Node& source, const ir::Store& store) const {
    const auto is_y = [&](const Expr& load) { return load.value() == store.value; };
    return fits_bindings(reader, target_, source.inputs().size() + 1) &&
           std::ranges::none_of(ir::loads_in(reduction_bodies(reader)), is_y) &&
           std::ranges::all_of(ir::loads_in(reader.expressions()), [&](const Expr& load) {
             return !is_y(load) || Located::find(source, store, load);
           });
  }

  ir::ValueId add_statistic(const Node& node) {
    return graph_.add({.type = ir::Type::dense(DType::f32, extents_of(node.axes)),
                       .kept_because = "a norm's statistics are found once, and used again"});
  }

  /// Stores `element` at each point of `node`, and returns the load of it there.
  Expr keep(Node& node, const Expr& element) {
    const ir::ValueId id = add_statistic(node);
    node.stores.push_back({id, indices_of(node.axes), element});
    return Expr::load(id, DType::f32, ir::index_exprs(indices_of(node.axes)));
  }

  /// The sums over each column of `weights` and of `shifts`.
  std::pair<Expr, Expr> sum_columns(const Node& node, const Expr& weights, const Expr& shifts,
                                    const Norm& norm) {
    if (!norm.mean && norm.shift.is_number(0)) return {norm.shift, norm.shift};
    Node sums = {Node::Kind::reduce,
                 node.axes,
                 node.inner,
                 {{ScalarOp::add, weights}, {ScalarOp::add, shifts}}};
    std::erase_if(sums.axes, [&](const ir::Axis& axis) {
      return !ir::uses_any({&weights, 1}, {axis});
    });
    sums.sources = node.sources;
    const Expr weight_sum = keep(sums, result(0));
    const Expr bias = keep(sums, result(1));
    added_.push_back(std::move(sums));
    return {weight_sum, bias};
  }

  Expr from_norm(Node& source, const Expr& statistic) {
    for (const ir::Store& store : source.stores) {
      if (store.element.same_as(statistic) && !source.is_inner(store))
        return Expr::load(store.value, DType::f32, ir::index_exprs(store.index));
    }
    return keep(source, statistic);
  }

  ir::Graph& graph_;
  const Target& target_;
  std::vector<int> producers_;
  std::vector<std::vector<int>> readers_;
  std::vector<int> depths_;
  std::vector<bool> is_fixed_;
  std::vector<Fold> folds_;
  std::vector<Node> added_;
};

}  // namespace

void fold_norms(ir::Graph& graph, const Target& target) {
  const std::vector<Node> added = NormFolder(graph, target).run();
  graph.nodes = concatenated(std::move(graph.nodes), added);
  drop_unread_stores(graph);
}

}  // namespace pumice::passes
