// Finds attention among the fused kernels: a contraction, a softmax, and a contraction with its
// result. By now every view is composed into indices and every scale or mask into expressions, so
// how an exporter spelled it no longer shows.
#include <algorithm>
#include <utility>

#include "base/lists.h"
#include "ir/walk.h"
#include "kernels/attention.h"
#include "passes/located.h"
#include "passes/merging.h"
#include "passes/passes.h"
#include "passes/patterns.h"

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

Node with_operands_swapped(Node product) {
  product.reductions[0] = ir::sum_of_products(product.rhs(), product.lhs());
  return product;
}

/// `load`, moved to the nearest element that exists. Scores that are padded or concatenated are
/// read under a guard, but the kernel multiplies a query and a key before it comes to that.
Expr kept_inside(const Expr& load, const Syms& shape) {
  std::optional<Syms> index = ir::index_syms(load.args());
  if (!index) return load;
  for (size_t k = 0; k < shape.size(); ++k) {
    Sym& coordinate = (*index)[k];
    if (!provably_nonnegative(shape[k] - 1 - coordinate))
      coordinate = min(coordinate, shape[k] - 1);
    if (!provably_nonnegative(coordinate)) coordinate = max(coordinate, 0);
  }
  return load.with_args(ir::index_exprs(*index));
}

/// A node, as seen from the points of the product that mixes the values.
struct Part {
  const Node& node;
  Located at;
};

/// `scores` is the softmax's load of the product's result.
Node joined(Part product, const Expr& scores, const Part& softmax, const Node& mix) {
  Node node = mix;
  node.kind = Node::Kind::attention;
  node.inner.push_back(ir::make_axes("d", extents_of(product.node.inner))[0]);
  product.at.bind(product.node.inner[0].index, Expr::index(node.inner[1].index));
  Expr query = product.at(product.node.lhs());
  Expr key = product.at(product.node.rhs());
  if (ir::uses_any({&query, 1}, mix.inner)) std::swap(query, key);

  const Expr score = product.at(product.node.stores[0].element);
  const auto inlined = [&](const Expr& expr) {
    return rebased(softmax.at(expr), 1, scores, score);
  };
  const Expr weight = widen(without_casts(inlined(softmax.node.stores[0].element)));
  node.reductions = {ir::sum_of_products(query, key),
                     {ScalarOp::max, inlined(softmax.node.reductions[0].body)},
                     {ScalarOp::add, inlined(softmax.node.reductions[1].body)},
                     ir::sum_of_products(weight, mix.rhs())};
  for (ir::Store& store : node.stores) store.element = rebased(store.element, 3);
  node.half_operands = mix.half_operands && product.node.half_operands;
  add_sources(node, product.node);
  add_sources(node, softmax.node);
  return node;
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
    const std::optional<Node> found = find_with_weights_first(mix);
    return found ? found : find_with_weights_first(with_operands_swapped(mix));
  }

 private:
  std::optional<Node> find_with_weights_first(const Node& mix) const {
    const Expr weights = without_casts(mix.lhs());
    const Node* softmax = private_producer(weights);
    if (softmax == nullptr || !is_softmax(*softmax)) return std::nullopt;
    const auto at_row = Located::find(*softmax, softmax->stores[0], weights);
    if (!at_row || !at_row->walks_row(*softmax, mix.inner[0])) return std::nullopt;

    const Expr logit = (*at_row)(softmax->reductions[0].body);
    for (const Expr& scores : ir::loads_in({&logit, 1})) {
      const Node* product = private_producer(scores);
      if (product == nullptr || !is_plain_product(*product)) continue;
      const auto at_score =
          Located::find(*product, product->stores[0],
                        kept_inside(scores, graph_.values[scores.value()].type.shape));
      if (at_score) return joined({*product, *at_score}, scores, {*softmax, *at_row}, mix);
    }
    return std::nullopt;
  }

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
