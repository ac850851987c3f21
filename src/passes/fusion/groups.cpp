#include "passes/fusion/groups.h"

#include <algorithm>

#include "base/lists.h"
#include "ir/walk.h"
#include "passes/fusion/alignment.h"
#include "passes/fusion/concatenation.h"

namespace pumice::passes {
namespace {

using Kind = Placement::Kind;
using Tensors = std::vector<ir::ValueId>;

/// Nodes in one expression. It bounds the recursion of every walk, and the size of a kernel.
constexpr int max_depth = 256;

constexpr std::string_view is_too_big = "one kernel cannot take more tensors or operators";
constexpr std::string_view is_turned_off = "fusion is turned off";

/// What a node would bring into a kernel that inlined it.
struct Reach {
  Tensors tensors;
  int depth = 0;
  /// The last group that it depends on. Groups are ordered by `order_`, and every dependency
  /// between them runs forward; a node only joins its last, so that none can ever run backward.
  int last_group = -1;
};

class Grouper {
 public:
  Grouper(const ir::Graph& graph, const FusionLimits& limits)
      : graph_(graph),
        limits_(limits),
        producers_(graph.producers()),
        is_fixed_(graph.fixed_values()),
        placements_(graph.nodes.size()),
        reach_(graph.nodes.size()),
        order_(graph.nodes.size()),
        readers_(graph.readers()) {}

  std::vector<Placement> run() {
    for (int node = 0; node < std::ssize(graph_.nodes); ++node) place(node);
    for (int node = static_cast<int>(graph_.nodes.size()); node-- > 0;) release_trailing_map(node);
    return std::move(placements_);
  }

 private:
  ir::ValueId result_of(int node) const { return graph_.nodes[node].stores[0].value; }
  bool is_output(int node) const {
    return graph_.values[result_of(node)].role == ir::Value::Role::output;
  }
  bool floats(int node) const { return node >= 0 && placements_[node].kind == Kind::floating; }

  bool may_merge(int a, int b) const {
    return limits_.fusion != Fusion::within_operators || is_output(b) ||
           graph_.nodes[a].sources == graph_.nodes[b].sources;
  }

  void give_own_kernel(int node, std::string_view reason) {
    placements_[node] = {Kind::own, node, indices_of(graph_.nodes[node].axes), false, reason};
  }

  Reach reach_of(int node) const {
    Reach reach;
    for (const ir::ValueId id : graph_.nodes[node].inputs()) {
      const int source = producers_[id];
      for (const ir::ValueId tensor : floats(source) ? reach_[source].tensors : Tensors{id}) {
        add_unique(reach.tensors, tensor);
      }
      if (floats(source)) reach.depth = std::max(reach.depth, reach_[source].depth + 1);
      // What is computed at load is ready before any run, and so orders nothing in one.
      if (source < 0 || is_fixed_[id] != is_fixed_[result_of(node)]) continue;
      const int group = reach_[source].last_group;
      if (group >= 0 && (reach.last_group < 0 || order_[reach.last_group] < order_[group])) {
        reach.last_group = group;
      }
    }
    return reach;
  }

  void place(int node) {
    const ir::Node& n = graph_.nodes[node];
    Reach reach = reach_of(node);
    const bool is_full = reach.tensors.size() >= limits_.tensors || reach.depth >= max_depth;
    for (const ir::ValueId id : n.inputs()) {
      const int source = producers_[id];
      if (floats(source) && (is_full || !may_merge(source, node)))
        give_own_kernel(source, is_full ? is_too_big : is_turned_off);
    }
    reach_[node] = reach = reach_of(node);

    if (reach.last_group >= 0) {
      const std::string_view refusal = join(node, reach.last_group);
      if (refusal.empty()) return;
      for (const ir::ValueId id : n.inputs()) {
        if (producers_[id] >= 0 && placements_[producers_[id]].anchor == reach.last_group)
          placements_[producers_[id]].why_stored = refusal;
      }
    }
    if (n.kind == ir::Node::Kind::map) {
      if (is_output(node)) give_own_kernel(node, "it is an output of the model");
      return;
    }
    placements_[node] = {Kind::member, node, indices_of(concatenated(n.axes, n.inner))};
    // By depth first: of two parallel branches, the longer one gets the node that joins them.
    order_[node] = {reach.last_group < 0 ? 0 : order_[reach.last_group].first + 1, node};
    reach_[node].last_group = node;
    reach_[node].tensors.push_back(result_of(node));
  }

  /// Gives the reason why it cannot, or nothing.
  std::string_view join(int node, int group) {
    if (!may_merge(group, node)) return is_turned_off;
    if (graph_.nodes[node].kind == ir::Node::Kind::contract)
      return "a matrix product or a convolution needs each element in many workgroups";
    std::vector<MemberLoad> loads;
    for (const ir::Expr& load : ir::loads_in(graph_.nodes[node].expressions())) {
      const int source = producers_[load.value()];
      if (source < 0 || reach_[source].last_group != group) continue;
      if (placements_[source].anchor != group)
        return "its reader also needs it through another kernel or view";
      loads.push_back({load, graph_.values[load.value()].type.shape, &placements_[source]});
    }

    Reach grown = reach_[group];
    for (const ir::ValueId id : reach_[node].tensors) {
      if (producers_[id] < 0 || placements_[producers_[id]].anchor != group)
        add_unique(grown.tensors, id);
    }
    // A result with several readers may have to be stored as well.
    if (readers_[result_of(node)].size() > 1 || is_output(node))
      grown.tensors.push_back(result_of(node));
    if (grown.tensors.size() > limits_.tensors || ++grown.depth > max_depth) return is_too_big;

    auto placement = align(graph_.nodes[node], graph_.nodes[group], loads, limits_.fusion);
    if (!placement) {
      return graph_.nodes[node].kind == ir::Node::Kind::reduce
                 ? "a reduction needs elements that other workgroups compute"
                 : "its reader shifts, repeats or leaves out elements, and so needs other threads' "
                   "results";
    }
    placement->anchor = group;
    placements_[node] = *std::move(placement);
    reach_[group] = std::move(grown);
    return {};
  }

  /// Such as the square that a norm sums: one operation on what has to be stored anyway.
  bool is_cheap_to_redo(int node) const {
    const ir::Node& n = graph_.nodes[node];
    const auto is_outside = [&](int other) {
      return placements_[other].anchor != placements_[node].anchor;
    };
    const auto reduces = [&](int reader) {
      return graph_.nodes[reader].kind == ir::Node::Kind::reduce;
    };
    return n.kind == ir::Node::Kind::map && n.inputs().size() == 1 &&
           ir::arithmetic_cost(n.expressions()) <= 2 &&
           std::ranges::any_of(readers_[n.inputs()[0]], is_outside) &&
           std::ranges::all_of(readers_[result_of(node)], reduces);
  }

  /// A view at the end of a group is free in its readers' loads. Storing what comes before it keeps
  /// the axes that a layout can use, and stores one tensor however many views there are of it.
  void release_trailing_map(int node) {
    const Placement& placement = placements_[node];
    if (placement.kind != Kind::member || is_output(node)) return;
    if (!is_view(graph_.nodes[node]) && !is_cheap_to_redo(node)) return;
    const auto can_inline = [&](int reader) {
      return placements_[reader].anchor != placement.anchor && may_merge(node, reader) &&
             pieces_of(graph_, graph_.nodes[reader]).empty();
    };
    if (!std::ranges::all_of(readers_[result_of(node)], can_inline)) return;
    placements_[producers_[graph_.nodes[node].inputs()[0]]].why_stored = placement.why_stored;
    placements_[node] = {};
  }

  const ir::Graph& graph_;
  FusionLimits limits_;
  std::vector<int> producers_;
  std::vector<bool> is_fixed_;
  std::vector<Placement> placements_;
  std::vector<Reach> reach_;  // of an anchor: that of its whole group
  std::vector<std::pair<int, int>> order_;
  std::vector<std::vector<int>> readers_;
};

}  // namespace

bool is_view(const ir::Node& node) {
  const ir::Expr& element = node.stores[0].element;
  return node.kind == ir::Node::Kind::map && element.kind() == ir::Expr::Kind::load &&
         ir::index_syms(element.args());
}

std::vector<Placement> form_groups(const ir::Graph& graph, const FusionLimits& limits) {
  return Grouper(graph, limits).run();
}

}  // namespace pumice::passes
