// Attention with few queries and many keys, as in decoding, has too few workgroups to fill a
// device. So each takes a part of the keys, and a small reduction weighs the parts against each
// other.
#include <algorithm>
#include <cmath>

#include "base/integers.h"
#include "base/lists.h"
#include "ir/walk.h"
#include "kernels/attention.h"
#include "passes/merging.h"
#include "passes/passes.h"

namespace pumice::passes {
namespace {

using ir::Expr;
using ir::Node;

/// One workgroup walks this many keys in about the time of a further dispatch.
constexpr int64_t max_keys = 1024;
constexpr int64_t min_part = 256;
constexpr int64_t queries_per_group = 16;

Expr result(int reduction) { return Expr::result(reduction, DType::f32); }

/// Makes `node` merge the results of the returned node, which attends to each part of the keys.
Node split(ir::Graph& graph, Node& node, int64_t length) {
  const double undefined = kernels::Attention(node).undefined;
  const ir::Axis keys = node.inner[0];
  const Sym parts = (keys.extent + (length - 1)) / length;
  Node partial = node;
  partial.axes.insert(partial.axes.begin(), {Sym::index("part", parts), parts});
  partial.inner[0] = {Sym::index("key", length), length};
  // A key beyond the end stands for the last one, with a score of -inf.
  const Sym position = partial.axes[0].index * length + partial.inner[0].index;
  const Expr existing = Expr::index(min(position, keys.extent - 1));
  const auto moved = [&](const Expr& e) {
    return ir::substitute(e, {&keys.index, 1}, {&existing, 1});
  };
  for (const int i : {0, 3}) {
    const ir::Exprs& factors = node.reductions[i].body.args();
    partial.reductions[i] = ir::sum_of_products(moved(factors[0]), moved(factors[1]));
  }
  for (const int i : {1, 2}) partial.reductions[i].body = moved(node.reductions[i].body);
  ir::Reduction& top = partial.reductions[1];
  top.body = select(Expr::nonnegative(keys.extent - 1 - position), top.body, -INFINITY);

  node.kind = Node::Kind::reduce;
  node.inner = ir::make_axes("r", {&parts, 1});
  partial.stores.clear();
  const auto hand_over = [&](const Expr& element) {
    const ir::ValueId id =
        graph.add({.type = ir::Type::dense(DType::f32, extents_of(partial.axes)),
                   .kept_because = "there are few queries, so workgroups divide the keys"});
    partial.stores.push_back({id, indices_of(partial.axes), element});
    return Expr::load(id, DType::f32,
                      ir::index_exprs(indices_of(concatenated(node.inner, node.axes))));
  };
  const Expr part_top = hand_over(result(1));
  const Expr weight = hand_over(result(2)) * exp(part_top - result(0));
  // A part whose keys are all masked has no weight, and no mix.
  const Expr mix = hand_over(select(equal(result(2), 0), 0, result(3)));
  node.reductions = {
      {ScalarOp::max, part_top}, {ScalarOp::add, weight}, {ScalarOp::add, weight * mix}};
  const Expr mixed = select(result(1) > 0, result(2) / result(1), undefined);
  const ir::Rewriter finish([&](const Expr& e) { return e.same_as(result(3)) ? mixed : e; });
  for (ir::Store& store : node.stores) store.element = finish(store.element);
  return partial;
}

}  // namespace

void split_keys(ir::Graph& graph, const Target& target) {
  std::vector<Node> partials;
  for (Node& node : graph.nodes) {
    if (node.kind != Node::Kind::attention) continue;
    const kernels::Contraction mix = kernels::Attention(node).mix;
    const int64_t parts = target.compute_units / mix.tiles(queries_per_group, mix.columns.size());
    if (mix.depth.size() <= max_keys || parts < 2 || node.inputs().size() + 3 > max_tensors(target))
      continue;
    const int64_t length = std::max(ceil_power_of_two(ceil_div(mix.depth.size(), parts)), min_part);
    partials.push_back(split(graph, node, length));
  }
  graph.nodes = concatenated(std::move(graph.nodes), partials);
  graph.prune_and_sort();
}

}  // namespace pumice::passes
