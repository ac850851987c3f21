// Fusion only joins nodes whose points pair off one to one. But a map may read just some of a
// contraction's results: a slice, a split, or the crop of a transposed convolution, which computes
// whole rows of phases. Here the contraction takes such a map's work over, and stores only the
// points that exist.
#include <algorithm>
#include <utility>

#include "ir/walk.h"
#include "passes/fusion/inverse.h"
#include "passes/merging.h"
#include "passes/passes.h"
#include "passes/patterns.h"

namespace pumice::passes {
namespace {

using ir::Expr;
using ir::Node;

class CropFolder {
 public:
  CropFolder(ir::Graph& graph, const Target& target)
      : graph_(graph),
        target_(target),
        producers_(graph.producers()),
        is_fixed_(graph.fixed_values()) {}

  /// If it succeeds, a contraction does `store` in place of `map`.
  bool try_to_fold(const Node& map, const ir::Store& store) {
    const std::optional<Expr> load = last_load(store.element);
    if (!load || store.index != indices_of(map.axes)) return false;
    Node& source = graph_.nodes[order_of(*load)];
    if (source.kind != Node::Kind::contract || source.stores.size() >= max_stores) return false;
    const std::optional<ir::Store> moved = moved_into(source, map, store, *load);
    if (!moved) return false;

    Node both = source;
    both.stores.push_back(*moved);
    if (!fits_bindings(both, target_)) return false;
    both.keeps_fp32 |= map.keeps_fp32;
    add_sources(both, map);
    source = std::move(both);
    return true;
  }

 private:
  int order_of(const Expr& load) const {
    return is_fixed_[load.value()] ? -1 : producers_[load.value()];
  }

  /// The load of `element` that is ready after all its others, if there is just one.
  std::optional<Expr> last_load(const Expr& element) const {
    const auto order = [&](const Expr& load) { return order_of(load); };
    const ir::Exprs loads = ir::loads_in({&element, 1});
    const auto last = std::ranges::max_element(loads, {}, order);
    if (last == loads.end() || order(*last) < 0 ||
        std::ranges::count(loads, order(*last), order) > 1) {
      return std::nullopt;
    }
    return *last;
  }

  /// `store` of `map`, at the point of `source` that computes what `load` reads.
  std::optional<ir::Store> moved_into(const Node& source, const Node& map, const ir::Store& store,
                                      const Expr& load) const {
    const ir::Store& result = store_read_by(load, source);
    const std::optional<Syms> read = ir::index_syms(load.args());
    if (!read || !result.conditions.empty() || result.is_block_sum) return std::nullopt;
    const std::optional<Inverse> inverse =
        invert(map.axes, *read, graph_.values[load.value()].type.shape, result.index);
    if (!inverse) return std::nullopt;

    const Expr element =
        ir::substitute(store.element, indices_of(map.axes), ir::index_exprs(inverse->point));
    const ir::Rewriter in_registers([&](const Expr& expr) {
      return expr.kind() == Expr::Kind::load && expr.value() == load.value() ? result.element
                                                                             : expr;
    });
    return ir::Store{store.value, inverse->point, in_registers(element), inverse->conditions};
  }

  ir::Graph& graph_;
  const Target& target_;
  std::vector<int> producers_;
  std::vector<bool> is_fixed_;
};

}  // namespace

void fold_crops(ir::Graph& graph, const Target& target) {
  CropFolder folder(graph, target);
  for (Node& map : graph.nodes) {
    if (map.kind != Node::Kind::map) continue;
    for (ir::Store& store : std::exchange(map.stores, {})) {
      if (!folder.try_to_fold(map, store)) map.stores.push_back(std::move(store));
    }
  }
  drop_unread_stores(graph);
}

}  // namespace pumice::passes
