// Fusion works on logical indices, so only the values between kernels ever get a place in memory.
// It decides where each node runs (fusion/), then writes the expressions of each kernel out.
#include <algorithm>
#include <map>

#include "base/lists.h"
#include "ir/walk.h"
#include "passes/fusion/groups.h"
#include "passes/fusion/inlining.h"
#include "passes/merging.h"
#include "passes/passes.h"

namespace pumice::passes {
namespace {

using ir::Expr;

class KernelAssembler {
 public:
  KernelAssembler(const ir::Graph& graph, const std::vector<Placement>& placements,
                  const std::vector<int>& producers, int anchor)
      : graph_(graph), placements_(placements), producers_(producers) {
    const ir::Node& node = graph.nodes[anchor];
    kernel_ = {node.kind, node.axes, node.inner};
  }

  /// Members must be added in the graph's order. Each gets a store; the unread ones go later.
  void add(int member) {
    const ir::Node& node = graph_.nodes[member];
    const Syms& coordinates = placements_[member].coordinates;
    ir::Node placed = node;
    placed.rewrite(
        [&](const Expr& expr) { return expand(node, expr, ir::index_exprs(coordinates)); });
    ir::Store store = {node.stores[0].value, sublist(coordinates, 0, node.axes.size()),
                       placed.stores[0].element};
    if (!placed.reductions.empty()) {
      store.element =
          Expr::result(static_cast<int>(kernel_.reductions.size()), store.element.dtype());
      kernel_.reductions.push_back(placed.reductions[0]);
    }
    in_registers_.emplace(store.value, store.element);
    kernel_.stores.push_back(std::move(store));
  }

  ir::Node finish() && {
    std::ranges::sort(kernel_.sources);
    return std::move(kernel_);
  }

 private:
  /// An expression of `node` at `index`, with every load replaced that needs no memory.
  Expr expand(const ir::Node& node, const Expr& expr, const ir::Exprs& index) {
    for (const int source : node.sources) add_unique(kernel_.sources, source);
    kernel_.keeps_fp32 |= node.keeps_fp32;
    return replace_loads_(
        ir::substitute(expr, indices_of(concatenated(node.axes, node.inner)), index));
  }

  Expr replace(const Expr& expr) {
    if (expr.kind() != Expr::Kind::load) return expr;
    if (const auto found = in_registers_.find(expr.value()); found != in_registers_.end())
      return found->second;
    const int source = producers_[expr.value()];
    if (source < 0 || placements_[source].kind != Placement::Kind::floating) return expr;
    const ir::Node& node = graph_.nodes[source];
    return expand(node, node.stores[0].element, expr.args());
  }

  const ir::Graph& graph_;
  const std::vector<Placement>& placements_;
  const std::vector<int>& producers_;
  ir::Node kernel_;
  std::map<ir::ValueId, Expr> in_registers_;
  ir::Rewriter replace_loads_{[this](const Expr& expr) { return replace(expr); }};
};

}  // namespace

void fuse(ir::Graph& graph, const Target& target, Fusion fusion) {
  std::vector<Placement> placements = form_groups(graph, {max_tensors(target), fusion});
  store_costly_maps(graph, fusion, placements);
  for (size_t node = 0; node < placements.size(); ++node) {
    const std::string_view reason = placements[node].why_stored;
    graph.values[graph.nodes[node].stores[0].value].kept_because =
        reason.empty() ? "a later kernel needs it, after others have run" : reason;
  }

  std::map<int, std::vector<int>> groups;
  for (int node = 0; node < std::ssize(placements); ++node) {
    if (placements[node].anchor >= 0) groups[placements[node].anchor].push_back(node);
  }
  const std::vector<int> producers = graph.producers();
  std::vector<ir::Node> kernels;
  for (const auto& [anchor, members] : groups) {
    KernelAssembler assembler(graph, placements, producers, anchor);
    for (const int member : members) assembler.add(member);
    kernels.push_back(std::move(assembler).finish());
  }
  graph.nodes = std::move(kernels);

  drop_unread_stores(graph);
}

}  // namespace pumice::passes
