// A product with weights need not wait for the norm before it:
//
//   sum(((x - mean) * scale * gain + shift) * w)
//     = scale * (sum(x * gain * w) - mean * sum(gain * w)) + sum(shift * w)
//
// The two sums over w are constants. Only the row's mean and scale are left, and the contraction
// can find those from the rows of x that it loads anyway. The norm then vanishes, or runs beside
// the contraction if something else reads it.
#include <algorithm>

#include "base/lists.h"
#include "ir/walk.h"
#include "kernels/generate.h"
#include "passes/located.h"
#include "passes/passes.h"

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

/// `(x - mean) * scale * gain + shift`, or the same without the mean.
struct Norm {
  Expr x;
  bool is_centred = false;
  Expr scale = Expr::number(1, DType::f32);  ///< Of the reductions' results alone.
  Expr gain = scale;
  Expr shift = Expr::number(0, DType::f32);
};

/// Takes the factors and terms off `y`, from the outside in, until `core` is left.
bool peel(const Expr& y, const Expr& core, const std::vector<bool>& is_fixed, Norm& norm) {
  const Expr expr = without_casts(y);
  if (expr.same_as(without_casts(core))) return true;
  if (!expr.is(ScalarOp::add) && !expr.is(ScalarOp::mul) && !expr.is(ScalarOp::div)) return false;
  for (const size_t side : {1, 0}) {
    const Expr other = widen(expr.args()[side]);
    const bool is_constant = is_weight(other, is_fixed);
    const bool is_of_row =
        ir::loads_in({&other, 1}).empty() && ir::variables_in({&other, 1}).empty();
    Norm inside = norm;
    if (expr.is(ScalarOp::add) && is_constant && norm.scale.is_number(1)) {
      inside.shift = norm.shift + other * norm.gain;
    } else if (!expr.is(ScalarOp::add) && (is_constant || is_of_row) &&
               (side == 1 || expr.is(ScalarOp::mul))) {
      Expr& factor = is_constant ? inside.gain : inside.scale;
      factor = Expr::apply(expr.op(), {factor, other});
    } else {
      continue;
    }
    if (!peel(expr.args()[1 - side], core, is_fixed, inside)) return false;
    norm = std::move(inside);
    return true;
  }
  return false;
}

std::optional<Norm> read_norm(const Node& node, const Expr& y, const std::vector<bool>& is_fixed) {
  const auto is_sum = [](const ir::Reduction& r) {
    return r.op == ScalarOp::add && r.body.dtype() == DType::f32;
  };
  if (node.kind != Node::Kind::reduce || node.keeps_fp32 || node.reductions.size() > 2 ||
      !std::ranges::all_of(node.reductions, is_sum)) {
    return std::nullopt;
  }
  const Expr& square = node.reductions.back().body;
  if (!square.is(ScalarOp::mul) || !square.args()[0].same_as(square.args()[1])) return std::nullopt;
  const Expr& core = square.args()[0];
  Norm norm = {.x = node.reductions.size() == 2 ? node.reductions[0].body : core,
               .is_centred = node.reductions.size() == 2};
  const Expr mean = result(0) / Expr::index(product(extents_of(node.inner))).cast(DType::f32);
  if (norm.is_centred && !core.same_as(norm.x - mean)) return std::nullopt;
  return peel(y, core, is_fixed, norm) ? std::optional(norm) : std::nullopt;
}

class NormFolder {
 public:
  NormFolder(ir::Graph& graph, const Target& target)
      : graph_(graph),
        target_(target),
        producers_(graph.producers()),
        is_fixed_(graph.fixed_values()) {}

  std::vector<Node> run() {
    for (Node& node : graph_.nodes) {
      if (node.kind == Node::Kind::contract && node.inner.size() == 1 && !node.keeps_fp32 &&
          kernels::can_sum_rows(node, target_) && is_weight(node.rhs(), is_fixed_)) {
        try_to_fold(node);
      }
    }
    return std::move(added_);
  }

 private:
  void try_to_fold(Node& node) {
    const Expr y = without_casts(node.lhs());
    if (y.kind() != Expr::Kind::load || producers_[y.value()] < 0) return;
    Node& source = graph_.nodes[producers_[y.value()]];
    const ir::Store store = *std::ranges::find(source.stores, y.value(), &ir::Store::value);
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

    // Rounded here, so that the sum of the weights is that of the ones the kernel multiplies by.
    const Expr weights = widen(((*at)(norm->gain) * node.rhs()).cast(DType::f16));
    const auto [weight_sum, bias] = sum_columns(node, weights, (*at)(norm->shift), *norm);
    node.reductions[0] = ir::sum_of_products((*at)(norm->x), weights);
    const bool is_small = product(extents_of(concatenated(node.axes, node.inner))).range().hi <=
                          max_work_with_statistics;
    const auto statistic = [&](const Expr& expr) {
      return is_small ? from_own_sums(node, *norm, expr) : (*at)(from_norm(source, expr));
    };
    if (is_small) node.reductions.push_back({ScalarOp::add, node.lhs() * node.lhs()});
    if (is_small && norm->is_centred) node.reductions.push_back({ScalarOp::add, node.lhs()});

    const Expr centred = norm->is_centred
                             ? result(0) - statistic(result(0) / length_of(node)) * weight_sum
                             : result(0);
    const Expr folded = centred * statistic(norm->scale) + bias;
    const ir::Rewriter finish(
        [&](const Expr& expr) { return expr.same_as(result(0)) ? folded : expr; });
    for (ir::Store& own : node.stores) own.element = finish(own.element);
    for (const int origin : source.sources) add_unique(node.sources, origin);
    std::ranges::sort(node.sources);
  }

  /// Stores `element` at each point of `node`, and returns the load of it there.
  Expr keep(Node& node, const Expr& element) {
    const ir::ValueId id = graph_.add({.type = ir::Type::dense(DType::f32, extents_of(node.axes))});
    node.stores.push_back({id, indices_of(node.axes), element});
    return Expr::load(id, DType::f32, ir::index_exprs(indices_of(node.axes)));
  }

  /// The sum of each column of `weights`, and the bias that stands for the shift.
  std::pair<Expr, Expr> sum_columns(const Node& node, const Expr& weights, const Expr& shift,
                                    const Norm& norm) {
    if (!norm.is_centred && shift.is_number(0)) return {shift, shift};
    Node sums = {Node::Kind::reduce,
                 node.axes,
                 node.inner,
                 {{ScalarOp::add, weights}, {ScalarOp::add, shift * node.rhs()}}};
    const Syms used = ir::variables_in({&node.rhs(), 1});
    std::erase_if(sums.axes, [&](const ir::Axis& axis) { return !contains(used, axis.index); });
    sums.sources = node.sources;
    const Expr weight_sum = keep(sums, result(0));
    const Expr bias = keep(sums, result(1));
    added_.push_back(std::move(sums));
    return {weight_sum, bias};
  }

  static Expr length_of(const Node& node) {
    return Expr::index(node.inner[0].extent).cast(DType::f32);
  }

  /// `statistic` is in terms of the norm's reductions. These two give it in a contraction's terms.
  static Expr from_own_sums(const Node& node, const Norm& norm, const Expr& statistic) {
    // The difference cancels little: x has only fp16's digits, and these sums have fp32's.
    const Exprs sums =
        norm.is_centred
            ? Exprs{result(2), max(result(1) - result(2) * result(2) / length_of(node), 0)}
            : Exprs{result(1)};
    return ir::Rewriter([&](const Expr& e) {
      return e.kind() == Expr::Kind::result ? sums[e.value()] : e;
    })(statistic);
  }

  Expr from_norm(Node& source, const Expr& statistic) {
    for (const ir::Store& store : source.stores) {
      if (store.element.same_as(statistic))
        return Expr::load(store.value, DType::f32, ir::index_exprs(store.index));
    }
    return keep(source, statistic);
  }

  ir::Graph& graph_;
  const Target& target_;
  std::vector<int> producers_;
  std::vector<bool> is_fixed_;
  std::vector<Node> added_;
};

}  // namespace

void fold_norms(ir::Graph& graph, const Target& target) {
  const std::vector<Node> added = NormFolder(graph, target).run();
  graph.nodes = concatenated(std::move(graph.nodes), added);
  drop_unread_stores(graph);
}

}  // namespace pumice::passes
