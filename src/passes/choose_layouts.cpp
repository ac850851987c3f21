// Any kernel can read and write any layout, so this pass never inserts a conversion: a poor choice
// costs time and nothing else.
#include <map>

#include "ir/walk.h"
#include "kernels/access.h"
#include "kernels/attention.h"
#include "kernels/contraction.h"
#include "kernels/generate.h"
#include "kernels/lanes.h"
#include "passes/passes.h"

namespace pumice::passes {
namespace {

struct Choice {
  int axis;
  int64_t pack;
};

using Wishes = std::map<ir::ValueId, Choice>;

/// Asks that what `operand` loads run along `variable`, in packs of `step` if it divides into them.
void wish(const ir::Graph& graph, const ir::Expr& operand, const Sym& variable, int64_t step,
          Wishes& wishes) {
  for (const ir::Expr& load : ir::loads_in({&operand, 1})) {
    const auto index = ir::index_syms(load.args());
    const int axis = index ? kernels::axis_following(*index, variable) : -1;
    if (axis < 0) continue;
    const Sym& extent = graph.values[load.value()].type.shape[axis];
    const bool is_packed = extent.is_constant() && extent % step == 0 && extent != step;
    wishes.emplace(load.value(), Choice{axis, is_packed ? step : 1});
  }
}

/// A product wants its operands to run along K. A fragment kernel wants one step of K from
/// neighbouring rows side by side as well: a subgroup's load then covers whole cache lines.
void note_wishes(const ir::Graph& graph, const ir::Node& node, const Target& target,
                 Wishes& wishes) {
  using kernels::Family;
  const Family family = kernels::family_of(node, target);
  const bool has_fragments = family == Family::fragment || family == Family::attention;
  const int64_t step = has_fragments ? kernels::Lanes::halves * target.matrix.value().k : 1;
  if (node.kind == ir::Node::Kind::attention) {
    const kernels::Attention attention(node);
    wish(graph, node.reductions[0].body, node.inner[1].index, step, wishes);
    wish(graph, attention.score, node.inner[0].index, 1, wishes);
    for (const ir::Axis& axis : attention.mix.columns.axes())
      wish(graph, attention.value, axis.index, 1, wishes);
  } else if (node.kind == ir::Node::Kind::contract) {
    const kernels::Contraction contraction(node);
    // A depthwise convolution has its vectors along the batch, which is where its channels are.
    const bool is_depthwise = contraction.columns.size() == 1 && contraction.batch.size() > 1 &&
                              contraction.rows.size() > 1;
    wish(graph, node.reductions[0].body,
         (is_depthwise ? contraction.batch : contraction.depth).axes().back().index, step, wishes);
  }
}

/// The variable along which a node's threads hold neighbouring results.
std::optional<kernels::Run> natural_run(const ir::Graph& graph, const ir::Node& node,
                                        const ir::Store& store) {
  if (node.kind == ir::Node::Kind::contract) {
    const kernels::Contraction contraction(node);
    if (contraction.columns.size() > 1) return {{contraction.columns.axes().back().index, 1}};
  }
  ir::Axes axes = node.axes;
  if (node.is_inner(store)) axes.insert(axes.end(), node.inner.begin(), node.inner.end());
  return kernels::contiguous_run(graph, node.expressions(), axes);
}

}  // namespace

void choose_layouts(ir::Graph& graph, const Target& target) {
  Wishes wishes;
  for (const ir::Node& node : graph.nodes) note_wishes(graph, node, target, wishes);
  for (const ir::Node& node : graph.nodes) {
    for (const ir::Store& store : node.stores) {
      ir::Value& value = graph.values[store.value];
      if (value.role != ir::Value::Role::intermediate || value.is_prepacked) continue;
      if (const auto run =
              wishes.contains(store.value) ? std::nullopt : natural_run(graph, node, store)) {
        const int axis = kernels::axis_following(store.index, run->variable);
        if (axis >= 0)
          wishes[store.value] = {axis, value.type.shape[axis] % run->pack == 0 ? run->pack : 1};
      }
      if (!wishes.contains(store.value)) continue;
      const auto [axis, pack] = wishes[store.value];
      value.type.layout = kernels::layout_along(value.type.rank(), axis, pack);
    }
  }
}

}  // namespace pumice::passes
