#include "kernels/variants.h"

#include "base/lists.h"
#include "kernels/attention.h"
#include "kernels/contraction.h"
#include "kernels/generate.h"
#include "kernels/lanes.h"

namespace pumice::kernels {
namespace {

using Kind = ir::Node::Kind;

std::vector<Wish> attention_wishes(const ir::Node& node, int64_t step) {
  const Attention attention(node);
  std::vector<Wish> wishes = {{attention.query, {node.inner[1].index, step}},
                              {attention.key, {node.inner[1].index, step}},
                              {attention.score, {node.inner[0].index, 1}}};
  for (const ir::Axis& axis : attention.mix.columns.axes())
    wishes.push_back({attention.value, {axis.index, 1}});
  return wishes;
}

}  // namespace

std::vector<Wish> wishes_of(const ir::Node& node, const Target& target) {
  const Family family = family_of(node, target);
  const bool has_fragments = family == Family::fragment || family == Family::attention;
  const int64_t step = has_fragments ? Lanes::halves * target.matrix.value().k : 1;
  if (node.kind == Kind::attention) return attention_wishes(node, step);
  if (node.kind != Kind::contract) return {};
  const Contraction contraction(node);
  // A depthwise convolution has its vectors along the batch, which is where its channels are.
  const bool is_depthwise = contraction.columns.size() == 1 && contraction.batch.size() > 1 &&
                            contraction.rows.size() > 1;
  const Run run = {(is_depthwise ? contraction.batch : contraction.depth).axes().back().index,
                   step};
  return {{node.reductions[0].body, run}};
}

std::vector<Run> variants_of(const ir::Node& node, const std::vector<int64_t>& packs) {
  if (node.kind == Kind::contract || node.kind == Kind::attention) {
    const Traversal columns =
        node.kind == Kind::contract ? Contraction(node).columns : Attention(node).mix.columns;
    if (columns.size() > 1) return {{columns.axes().back().index, 1}};
  }
  const ir::Axes axes = node.kind == Kind::reduce ? concatenated(node.axes, node.inner) : node.axes;
  std::vector<Run> runs;
  for (auto axis = axes.rbegin(); axis != axes.rend(); ++axis) {
    if (axis->index.is_constant()) continue;
    runs.push_back({axis->index, 1});
    for (const int64_t pack : packs) {
      if (divides_into(axis->extent, pack)) runs.push_back({axis->index, pack});
    }
  }
  return runs.empty() ? std::vector<Run>{{0, 1}} : runs;
}

bool divides_into(const Sym& extent, int64_t pack) {
  return extent.is_constant() && extent % pack == 0 && extent != pack;
}

}  // namespace pumice::kernels
