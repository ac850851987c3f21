// Kernels of one shape that read the same tensor, and are ready at the same time, become one with
// several results: a transformer's Q, K and V; a gate and what it gates; a mean and a maximum.
#include <algorithm>
#include <utility>

#include "base/lists.h"
#include "ir/walk.h"
#include "kernels/generate.h"
#include "passes/merging.h"
#include "passes/passes.h"
#include "passes/patterns.h"

namespace pumice::passes {
namespace {

using ir::Expr;
using ir::Node;

/// Earlier nodes of its kind that a node is tried against. It keeps the pass linear.
constexpr size_t max_candidates = 8;

/// `second` as a part of `first`, or nothing if it reads that one's results at other points.
std::optional<Node> merged(Node first, const Node& second) {
  const std::vector<ir::ValueId> stored = first.outputs();
  const auto reads_first = [&](const Expr& expr) {
    return std::ranges::any_of(ir::loads_in({&expr, 1}),
                               [&](const Expr& load) { return contains(stored, load.value()); });
  };
  std::vector<int> numbers;
  const ir::Rewriter moved([&](const Expr& expr) {
    if (expr.kind() == Expr::Kind::result) return Expr::result(numbers[expr.value()], expr.dtype());
    if (expr.kind() != Expr::Kind::load) return expr;
    const auto store = std::ranges::find(first.stores, expr.value(), &ir::Store::value);
    const bool is_at_hand = store != first.stores.end() && store->conditions.empty() &&
                            ir::index_syms(expr.args()) == store->index;
    return is_at_hand ? store->element : expr;
  });

  for (const ir::Reduction& reduction : second.reductions) {
    if (reads_first(reduction.body)) return std::nullopt;
    const Expr body = second.kind == Node::Kind::contract ? reduction.body : moved(reduction.body);
    const auto same = std::ranges::find_if(first.reductions, [&](const ir::Reduction& other) {
      return other.op == reduction.op && other.body.same_as(body);
    });
    numbers.push_back(static_cast<int>(same - first.reductions.begin()));
    if (same == first.reductions.end()) first.reductions.push_back({reduction.op, body});
  }
  for (ir::Store store : second.stores) {
    store.element = moved(store.element);
    if (reads_first(store.element)) return std::nullopt;
    first.stores.push_back(std::move(store));
  }
  if (first.kind == Node::Kind::contract)
    first.products = static_cast<int>(first.reductions.size());
  add_sources(first, second);
  return first;
}

class SiblingMerger {
 public:
  SiblingMerger(ir::Graph& graph, const Target& target)
      : graph_(graph),
        target_(target),
        is_fixed_(graph.fixed_values()),
        ready_at_(graph.values.size()) {}

  void run() {
    for (Node& node : std::exchange(graph_.nodes, {})) {
      if (is_fixed_[node.stores[0].value]) {
        graph_.nodes.push_back(std::move(node));
        continue;
      }
      const std::optional<Fingerprint> key = key_of(node);
      const auto joins = [&](size_t sibling) { return join(graph_.nodes[sibling], node); };
      if (key && std::ranges::any_of(candidates_[*key], joins)) continue;
      if (key) remember(candidates_[*key], graph_.nodes.size());
      set_ready(node, depth_of(node, {}) + 1);
      graph_.nodes.push_back(std::move(node));
    }
  }

 private:
  static void remember(std::vector<size_t>& candidates, size_t node) {
    candidates.insert(candidates.begin(), node);
    candidates.resize(std::min(candidates.size(), max_candidates));
  }

  /// Equal for nodes that could be one kernel.
  std::optional<Fingerprint> key_of(const Node& node) const {
    Fingerprint key = Fingerprint::of(node.kind, node.keeps_fp32, node.half_operands,
                                      indices_of(node.axes), indices_of(node.inner));
    if (node.kind == Node::Kind::attention) return std::nullopt;
    if (node.kind == Node::Kind::reduce) key.add(ir::loads_in({&node.reductions[0].body, 1}));
    if (node.kind == Node::Kind::contract) {
      if (kernels::family_of(node, target_) != kernels::Family::fragment ||
          !is_weight(node.rhs(), is_fixed_)) {
        return std::nullopt;
      }
      const Syms used = ir::variables_in({&node.rhs(), 1});
      key.add(node.lhs());
      for (const ir::Axis& axis : node.axes) key.add(contains(used, axis.index));
    }
    return key;
  }

  int depth_of(const Node& node, const std::vector<ir::ValueId>& ignored) const {
    int depth = 0;
    for (const ir::ValueId id : node.inputs()) {
      if (!contains(ignored, id)) depth = std::max(depth, ready_at_[id]);
    }
    return depth;
  }

  void set_ready(const Node& node, int depth) {
    for (const ir::ValueId id : node.outputs()) ready_at_[id] = depth;
  }

  /// No node gets deeper by it, so every dependency still runs forward.
  bool join(Node& sibling, const Node& node) {
    const int ready = ready_at_[sibling.stores[0].value];
    const std::vector<ir::ValueId> touched = concatenated(sibling.inputs(), sibling.outputs());
    const auto is_shared = [&](ir::ValueId id) { return !is_fixed_[id] && contains(touched, id); };
    if (depth_of(node, sibling.outputs()) >= ready || depth_of(node, {}) + 1 < ready ||
        std::ranges::none_of(node.inputs(), is_shared)) {
      return false;
    }
    const std::optional<Node> both = merged(sibling, node);
    if (!both || both->products > max_products || both->stores.size() > max_stores ||
        !fits_bindings(*both, target_)) {
      return false;
    }
    sibling = *both;
    set_ready(node, ready);
    return true;
  }

  ir::Graph& graph_;
  const Target& target_;
  std::vector<bool> is_fixed_;
  std::vector<int> ready_at_;
  FingerprintMap<std::vector<size_t>> candidates_;
};

}  // namespace

void merge_siblings(ir::Graph& graph, const Target& target) {
  SiblingMerger(graph, target).run();
  drop_unread_stores(graph);
}

}  // namespace pumice::passes
