// Finds attention among the fused kernels: a contraction, a softmax, and a contraction with its
// result. By now every view is composed into indices and every scale or mask into expressions, so
// how an exporter spelled it no longer shows.
#include <algorithm>

#include "base/lists.h"
#include "ir/walk.h"
#include "kernels/attention.h"
#include "passes/located.h"
#include "passes/merging.h"
#include "passes/passes.h"

namespace pumice::passes {
namespace {

using ir::Expr;
using ir::Node;

/// Whether a node stores the softmax of its rows and nothing else, perhaps with zeros for NaN.
bool is_softmax(const Node& node) {
  if (node.kind != Node::Kind::reduce || node.reductions.size() != 2 || node.stores.size() != 1 ||
      node.reductions[0].op != ScalarOp::max || node.reductions[1].op != ScalarOp::add ||
      node.reductions[0].body.dtype() != DType::f32) {
    return false;
  }
  Expr weight = without_casts(node.stores[0].element);
  if (weight.is(ScalarOp::select) && weight.args()[0].is(ScalarOp::is_nan) &&
      weight.args()[1].is_number(0) && weight.args()[0].args()[0].same_as(weight.args()[2])) {
    weight = without_casts(weight.args()[2]);
  }
  const Expr power = exp(node.reductions[0].body - Expr::result(0, DType::f32));
  const Expr sum = Expr::result(1, DType::f32);
  return node.reductions[1].body.same_as(power) &&
         (weight.same_as(power * (1 / sum)) || weight.same_as(power / sum));
}

/// `expr` with the results of reductions renumbered, and `old` replaced by `fresh`.
Expr rebased(const Expr& expr, int first_result, const Expr& old = 0, const Expr& fresh = 0) {
  return ir::Rewriter([&](const Expr& part) {
    if (part.kind() == Expr::Kind::result)
      return Expr::result(part.value() + first_result, part.dtype());
    return part.same_as(old) ? fresh : part;
  })(expr);
}

class AttentionFinder {
 public:
  explicit AttentionFinder(const ir::Graph& graph)
      : graph_(graph), producers_(graph.producers()), readers_(graph.values.size()) {
    for (const Node& node : graph.nodes) {
      for (const ir::ValueId id : node.inputs()) ++readers_[id];
    }
  }

  /// The attention node that can replace `mix`, the contraction of the weights with the values.
  std::optional<Node> find(const Node& mix) const {
    if (!is_plain_product(mix)) return std::nullopt;
    const Expr weights = without_casts(mix.lhs());
    const Node* softmax = private_producer(weights);
    if (softmax == nullptr || !is_softmax(*softmax)) return std::nullopt;
    const auto at_row = Located::find(*softmax, softmax->stores[0], weights);
    if (!at_row || !at_row->walks_row(*softmax, mix.inner[0])) return std::nullopt;

    const Expr logit = (*at_row)(softmax->reductions[0].body);
    for (const Expr& scores : ir::loads_in({&logit, 1})) {
      const Node* product = private_producer(scores);
      if (product == nullptr || !is_plain_product(*product)) continue;
      auto at_score = Located::find(*product, product->stores[0], scores);
      if (!at_score) continue;
      Node node = mix;
      node.kind = Node::Kind::attention;
      node.inner.push_back(ir::make_axes("d", extents_of(product->inner))[0]);
      at_score->bind(product->inner[0].index, Expr::index(node.inner[1].index));
      const Expr score = (*at_score)(product->stores[0].element);
      const auto inlined = [&](const Expr& expr) {
        return rebased((*at_row)(expr), 1, scores, score);
      };
      node.reductions = {
          ir::sum_of_products((*at_score)(product->lhs()), (*at_score)(product->rhs())),
          {ScalarOp::max, inlined(softmax->reductions[0].body)},
          {ScalarOp::add, inlined(softmax->reductions[1].body)},
          ir::sum_of_products(widen(without_casts(inlined(softmax->stores[0].element))),
                              mix.rhs())};
      for (ir::Store& store : node.stores) store.element = rebased(store.element, 3);
      node.half_operands = mix.half_operands && product->half_operands;
      add_sources(node, *product);
      add_sources(node, *softmax);
      return node;
    }
    return std::nullopt;
  }

 private:
  static bool is_plain_product(const Node& node) {
    return node.kind == Node::Kind::contract && node.lhs().dtype() == DType::f32 &&
           node.inner.size() == 1;
  }

  /// The node that stores what `load` reads and nothing else, if only one node reads that.
  const Node* private_producer(const Expr& load) const {
    if (load.kind() != Expr::Kind::load || producers_[load.value()] < 0 ||
        readers_[load.value()] != 1 ||
        graph_.values[load.value()].role == ir::Value::Role::output) {
      return nullptr;
    }
    const Node& node = graph_.nodes[producers_[load.value()]];
    return node.stores.size() == 1 && !node.keeps_fp32 ? &node : nullptr;
  }

  const ir::Graph& graph_;
  std::vector<int> producers_;
  std::vector<int> readers_;
};

}  // namespace

void fuse_attention(ir::Graph& graph, const Target& target) {
  const AttentionFinder finder(graph);
  for (Node& node : graph.nodes) {
    auto attention = finder.find(node);
    if (attention && kernels::can_run_attention(*attention) && fits_bindings(*attention, target))
      node = *std::move(attention);
  }
  graph.prune_and_sort();
}

}  // namespace pumice::passes
