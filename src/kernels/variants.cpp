#include "kernels/variants.h"

#include "base/lists.h"
#include "kernels/attention.h"
#include "kernels/contraction.h"
#include "kernels/family.h"
#include "kernels/lanes.h"

namespace pumice::kernels {
namespace {

using Kind = ir::Node::Kind;

/// A depthwise convolution has its vectors along the batch, which is where its channels are.
bool runs_along_batch(const Contraction& contraction) {
  return contraction.columns.size() == 1 && contraction.batch.size() > 1 &&
         contraction.rows.size() > 1;
}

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
  // A depthwise kernel takes the packs that its neighbours do.
  const bool has_packs =
      family == Family::fragment || family == Family::attention ||
      (family == Family::depthwise && node.half_operands && target.matrix && target.matrix->lanes);
  const int64_t step = has_packs ? Lanes::halves * target.matrix.value().k : 1;
  if (node.kind == Kind::attention) return attention_wishes(node, step);
  if (node.kind != Kind::contract) return {};
  const Contraction contraction(node);
  const Traversal& along = runs_along_batch(contraction) ? contraction.batch : contraction.depth;
  std::vector<Wish> wishes = {{node.lhs(), {along.axes().back().index, step}}};
  for (int product = 0; product < node.products; ++product)
    wishes.push_back({node.rhs(product), wishes[0].run});
  return wishes;
}

std::vector<Run> variants_of(const ir::Node& node, const Target& target,
                             const std::vector<int64_t>& packs) {
  if (node.kind == Kind::contract || node.kind == Kind::attention) {
    const Traversal columns =
        node.kind == Kind::contract ? Contraction(node).columns : Attention(node).mix.columns;
    if (columns.size() > 1) return {{columns.axes().back().index, 1}};
  }
  ir::Axes axes = node.kind == Kind::reduce ? concatenated(node.axes, node.inner) : node.axes;
  if (family_of(node, target) == Family::depthwise) axes = Contraction(node).batch.axes();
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
