// A transposed convolution computes whole rows of phases, of which its result may keep only a part.
// Fusion leaves such a crop, and all that follows it, to a kernel of its own; here the contraction
// takes that kernel's work over, and stores only the points that exist.
#include <algorithm>

#include "base/lists.h"
#include "ir/walk.h"
#include "passes/passes.h"

namespace pumice::passes {
namespace {

using ir::Expr;
using ir::Node;

/// The point of `map` that reads the element `store` writes, if each of its axes is read as digits.
std::optional<Syms> point_reading(const Node& map, const Syms& read, const ir::Store& store,
                                  const Syms& shape) {
  Syms point;
  Substitution there;
  for (const ir::Axis& axis : map.axes) {
    Sym own = 0;
    Sym stored = 0;
    for (size_t k = 0; k < read.size(); ++k) {
      if (axis.extent == 1 || !depends_on(read[k], axis.index)) continue;
      own = own * shape[k] + read[k];
      stored = stored * shape[k] + store.index[k];
    }
    if (own != axis.index) return std::nullopt;
    there.bind(axis.index, stored);
    point.push_back(stored);
  }
  return map_each(read, std::cref(there)) == store.index ? std::optional(point) : std::nullopt;
}

/// Makes `store`, of which `load` is the only read, store the result of `map` instead.
bool take_over(ir::Store& store, const Node& map, const Expr& load, const Syms& shape) {
  const auto read = ir::index_syms(load.args());
  const auto point = read ? point_reading(map, *read, store, shape) : std::nullopt;
  if (!point) return false;
  Syms conditions;
  for (size_t i = 0; i < map.axes.size(); ++i) {
    const Sym room = map.axes[i].extent - 1 - (*point)[i];
    if (!provably_nonnegative(room)) conditions.push_back(room);
  }
  if (conditions.empty()) return false;

  const Expr element =
      ir::substitute(map.stores[0].element, indices_of(map.axes), ir::index_exprs(*point));
  const ir::Rewriter in_registers([&](const Expr& expr) {
    return expr.kind() == Expr::Kind::load && expr.value() == store.value ? store.element : expr;
  });
  store = {map.stores[0].value, *point, in_registers(element), conditions};
  return true;
}

}  // namespace

void fold_crops(ir::Graph& graph) {
  /// Few enough that the contraction's arguments still fit any device.
  constexpr size_t max_tensors = 10;
  const std::vector<int> producers = graph.producers();
  const std::vector<std::vector<int>> readers = graph.readers();
  const std::vector<bool> is_fixed = graph.fixed_values();
  const auto order_of = [&](const Expr& load) {
    return is_fixed[load.value()] ? -1 : producers[load.value()];
  };
  for (Node& map : graph.nodes) {
    if (map.kind != Node::Kind::map || map.stores.size() != 1 ||
        map.stores[0].index != indices_of(map.axes))
      continue;
    // All else that it loads must be ready before the contraction.
    const ir::Exprs loads = ir::loads_in(map.expressions());
    const auto last = std::ranges::max_element(loads, {}, order_of);
    if (last == loads.end() || order_of(*last) < 0 ||
        std::ranges::count(loads, order_of(*last), order_of) > 1)
      continue;

    Node& source = graph.nodes[order_of(*last)];
    const ir::Value& value = graph.values[last->value()];
    if (source.kind != Node::Kind::contract || source.stores.size() != 1 ||
        !source.stores[0].conditions.empty() || source.stores[0].is_block_sum ||
        readers[last->value()].size() > 1 || value.role == ir::Value::Role::output ||
        source.inputs().size() + loads.size() > max_tensors ||
        !take_over(source.stores[0], map, *last, value.type.shape)) {
      continue;
    }
    for (const int origin : map.sources) add_unique(source.sources, origin);
    source.keeps_fp32 |= map.keeps_fp32;
    map.stores.clear();
  }
  std::erase_if(graph.nodes, [](const Node& node) { return node.stores.empty(); });
  graph.prune_and_sort();
}

}  // namespace pumice::passes
