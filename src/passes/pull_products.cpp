// A map may pad, repeat, gather or pair the results of a contraction, so that no thread of that one
// holds what a point of the map needs. Then the map can compute those results itself: it becomes a
// contraction over its own points, with the view in the operands' indices.
#include <algorithm>
#include <utility>

#include "base/lists.h"
#include "ir/walk.h"
#include "kernels/contraction.h"
#include "kernels/generate.h"
#include "passes/fusion/concatenation.h"
#include "passes/fusion/guards.h"
#include "passes/fusion/inverse.h"
#include "passes/located.h"
#include "passes/merging.h"
#include "passes/passes.h"
#include "passes/patterns.h"

namespace pumice::passes {
namespace {

using ir::Expr;
using ir::Node;

/// Each is a loop of its own, so this bounds a kernel's code.
constexpr size_t max_reductions = 8;

/// A tiled kernel loads an element of one operand for each tile of the other.
double loads_of(const Node& node) {
  const double terms = static_cast<double>(node.terms());
  if (node.kind != Node::Kind::contract)
    return 2 * terms * static_cast<double>(node.reductions.size());
  const auto share = [](int64_t extent) {
    return 1.0 / static_cast<double>(std::min<int64_t>(extent, usual_tile_width));
  };
  const kernels::Contraction contraction(node);
  return terms * node.products *
         (share(contraction.rows.size()) + share(contraction.columns.size()));
}

class ProductPuller {
 public:
  ProductPuller(const ir::Graph& graph, const Target& target, Fusion fusion)
      : graph_(graph),
        target_(target),
        fusion_(fusion),
        producers_(graph.producers()),
        readers_(graph.readers()),
        depths_(graph.depths()),
        is_fixed_(graph.fixed_values()) {}

  /// What can replace both `map` and the contraction that it waits for.
  std::optional<Node> pulled_into(const Node& map) const {
    const Node* source = awaited_product(map);
    if (source == nullptr || is_free_concatenation(map)) return std::nullopt;
    std::optional<Node> node = with_sums(map, *source);
    if (!node || node->reductions.size() > max_reductions || !fits_bindings(*node, target_))
      return std::nullopt;
    tile_if_possible(*node, *source);
    const double apart = loads_of(*source) + static_cast<double>(dispatch_loads + 2 * map.terms());
    return fusion_ == Fusion::at_any_cost || loads_of(*node) <= apart ? node : std::nullopt;
  }

 private:
  bool is_computed(ir::ValueId id) const { return producers_[id] >= 0 && !is_fixed_[id]; }

  /// The single product that finishes after all else that `map` reads, if it serves no other.
  const Node* awaited_product(const Node& map) const {
    std::vector<int> sources;
    for (const ir::ValueId id : map.inputs()) {
      if (is_computed(id)) add_unique(sources, producers_[id]);
    }
    if (sources.empty()) return nullptr;
    const Node& last =
        graph_.nodes[std::ranges::max(sources, {}, [&](int n) { return depths_[n]; })];
    const auto is_private = [&](const ir::Store& store) {
      return store.conditions.empty() && !store.is_block_sum &&
             graph_.values[store.value].role == ir::Value::Role::intermediate &&
             readers_[store.value].size() == 1 && &graph_.nodes[readers_[store.value][0]] == &map;
    };
    return is_single_product(last) && std::ranges::all_of(last.stores, is_private) ? &last
                                                                                   : nullptr;
  }

  bool is_free_concatenation(const Node& map) const {
    const std::vector<Piece> pieces = pieces_of(graph_, map);
    return !pieces.empty() && std::ranges::all_of(pieces, [&](const Piece& piece) {
      return is_computed(piece.value);
    });
  }

  /// A crop is left to fold_crops, which computes no sum a second time.
  bool is_crop(const Node& map, const ir::Exprs& loads) const {
    const std::optional<Syms> read = ir::index_syms(loads[0].args());
    return loads.size() == 1 && read &&
           invert(map.axes, *read, graph_.values[loads[0].value()].type.shape, *read);
  }

  /// `map` with a reduction for each result of `source` that it reads.
  std::optional<Node> with_sums(const Node& map, const Node& source) const {
    Node node = map;
    node.kind = Node::Kind::reduce;
    node.inner = source.inner;
    node.keeps_fp32 |= source.keeps_fp32;
    add_sources(node, source);
    const std::vector<ir::ValueId> results = source.outputs();
    ir::Exprs loads = ir::loads_in(map.expressions());
    std::erase_if(loads, [&](const Expr& load) { return !contains(results, load.value()); });
    if (is_crop(map, loads)) return std::nullopt;
    FingerprintMap<Expr> elements;
    for (const Expr& load : loads) {
      const ir::Store& store = store_read_by(load, source);
      const Syms& shape = graph_.values[load.value()].type.shape;
      // The sums are made at every point, before any select.
      const std::optional<ir::Exprs> index =
          unguarded_index(load, shape, map.expressions(), results);
      const auto at = index ? Located::through_views(source, store, shape, *index) : std::nullopt;
      if (!at) return std::nullopt;
      const Expr sum =
          result_of(node, ir::sum_of_products((*at)(source.lhs()), (*at)(source.rhs())));
      elements[load.fingerprint()] = with_result((*at)(store.element), sum);
    }
    node.rewrite(ir::Rewriter([&](const Expr& e) {
      const auto found = elements.find(e.fingerprint());
      return found == elements.end() ? e : found->second;
    }));
    return node;
  }

  /// Adds `sum` to the node's reductions, unless it is there.
  static Expr result_of(Node& node, const ir::Reduction& sum) {
    const auto is_same = [&](const ir::Reduction& other) { return other.body.same_as(sum.body); };
    const auto place = std::ranges::find_if(node.reductions, is_same) - node.reductions.begin();
    if (place == std::ssize(node.reductions)) node.reductions.push_back(sum);
    return Expr::result(static_cast<int>(place), sum.body.dtype());
  }

  /// It stays a plain reduction if the view mixed rows and columns: its weights would be packed
  /// once for each point.
  void tile_if_possible(Node& node, const Node& source) const {
    Node tiled = node;
    tiled.kind = Node::Kind::contract;
    tiled.products = static_cast<int>(node.reductions.size());
    tiled.half_operands = source.half_operands;
    const auto axes_of = [&](const Expr& operand) {
      return map_each(node.axes, [&](const ir::Axis& axis) {
        return ir::uses_any({&operand, 1}, {axis});
      });
    };
    const auto is_sibling = [&](const ir::Reduction& sum) {
      const ir::Exprs& operands = sum.body.args();
      return operands[0].same_as(node.lhs()) && is_weight(operands[1], is_fixed_) &&
             axes_of(operands[1]) == axes_of(node.rhs());
    };
    const bool is_one_kernel =
        tiled.products == 1 ||
        (tiled.products <= max_products && std::ranges::all_of(node.reductions, is_sibling) &&
         kernels::family_of(tiled, target_) == kernels::Family::fragment);
    const kernels::Contraction before(source);
    const kernels::Contraction after(tiled);
    if (is_one_kernel && (after.batch.size() == 1 || before.batch.size() > 1))
      node = std::move(tiled);
  }

  const ir::Graph& graph_;
  const Target& target_;
  Fusion fusion_;
  std::vector<int> producers_;
  std::vector<std::vector<int>> readers_;
  std::vector<int> depths_;
  std::vector<bool> is_fixed_;
};

}  // namespace

void pull_products(ir::Graph& graph, const Target& target, Fusion fusion) {
  const ProductPuller puller(graph, target, fusion);
  for (Node& node : graph.nodes) {
    if (node.kind != Node::Kind::map) continue;
    if (std::optional<Node> both = puller.pulled_into(node)) node = *std::move(both);
  }
  drop_unread_stores(graph);
}

}  // namespace pumice::passes
