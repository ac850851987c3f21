#include "passes/fusion/inlining.h"

#include <algorithm>
#include <map>

#include "base/lists.h"
#include "ir/walk.h"
#include "passes/fusion/concatenation.h"
#include "passes/merging.h"

namespace pumice::passes {
namespace {

// Costs are in instructions of one thread. On an H100 a dependent dispatch takes 2.3 us, in which a
// kernel that fills a third of the device runs about this many.
constexpr double dispatch_cost = 2e7;
constexpr double access_cost = 4;
/// Copies of one computation that kernels may hold. It bounds their size.
constexpr size_t max_copies = 16;
constexpr double max_copied_cost = 400;
/// Loads that inlining may add to one kernel. A driver's compiler takes quadratic time over them.
constexpr size_t max_added_loads = 96;
/// A load whose index comes from another must wait for it.
constexpr double indirect_access_cost = 24;
/// A constant up to this size is stored even if it is larger than what it is computed from.
constexpr double small_constant = 1 << 20;

/// One place where a map's expression would be inlined.
struct Site {
  int kernel;
  ir::Exprs index;
  double evaluations;
};

double count_of(const Syms& extents) {
  double count = 1;
  for (const int64_t extent : ir::capacity_of(extents)) count *= static_cast<double>(extent);
  return count;
}

class Inliner {
 public:
  Inliner(const ir::Graph& graph, Fusion fusion, std::vector<Placement>& placements)
      : graph_(graph),
        fusion_(fusion),
        placements_(placements),
        producers_(graph.producers()),
        is_fixed_(graph.fixed_values()),
        costs_(graph.nodes.size()),
        sites_(graph.nodes.size()),
        added_loads_(graph.nodes.size()) {}

  void run() {
    for (size_t node = 0; node < graph_.nodes.size(); ++node)
      costs_[node] = cost_if_inlined(graph_.nodes[node]);
    // Readers first: by the time a map is decided, all its sites are known.
    for (int node = static_cast<int>(graph_.nodes.size()); node-- > 0;) {
      const ir::Node& n = graph_.nodes[node];
      const Placement& placement = placements_[node];
      if (floats(node)) decide(node);
      if (floats(node) && fusion_ != Fusion::at_any_cost && !find_room(node))
        store(node, "its readers have too many loads already");
      if (!floats(node)) {
        const double points = count_of(extents_of(concatenated(n.axes, n.inner)));
        sites_[node] = {
            {{},
             {placement.anchor, ir::index_exprs(placement.coordinates),
              n.kind == ir::Node::Kind::contract ? points / usual_tile_width : points}}};
      }
      for (const auto& [key, site] : std::exchange(sites_[node], {})) pass_on(n, site);
    }
  }

 private:
  bool floats(int node) const {
    return node >= 0 && placements_[node].kind == Placement::Kind::floating;
  }
  bool is_fixed(int node) const { return is_fixed_[graph_.nodes[node].stores[0].value]; }

  /// Per element, if everything that floats before it is inlined too.
  double cost_if_inlined(const ir::Node& node) const {
    double cost = ir::arithmetic_cost(node.expressions());
    for (const ir::Expr& load : ir::loads_in(node.expressions())) {
      const int source = producers_[load.value()];
      cost += floats(source) ? costs_[source] : access_cost;
      if (!ir::index_syms(load.args())) cost += indirect_access_cost;
    }
    return std::min(cost, 512.0);  // a diamond is counted twice, and a chain of them without end
  }

  void store(int node, std::string_view reason) {
    placements_[node] = {Placement::Kind::own, node, indices_of(graph_.nodes[node].axes), false,
                         reason};
  }

  void decide(int node) {
    const bool is_costly = should_store(node);
    if (is_costly) store(node, "computing it wherever it is read would cost more than storing it");
    if (fusion_ != Fusion::by_cost) return;
    // A concatenation is free if kernels can store its pieces in place: see elide_concats. It is
    // worth a kernel for one of them only if it would have needed one itself.
    const std::vector<Piece> pieces = pieces_of(graph_, graph_.nodes[node]);
    std::vector<int> floating;
    for (const Piece& piece : pieces) {
      const int source = producers_[piece.value];
      if (source < 0 || is_fixed(source) ||
          graph_.values[piece.value].role == ir::Value::Role::output)
        return;
      if (floats(source)) floating.push_back(source);
    }
    if (pieces.empty() || floating.size() > (is_costly ? 1 : 0)) return;
    for (const int stored : concatenated(floating, {node}))
      store(stored, "several kernels each store a part of it");
  }

  /// Says whether each kernel that reads it has room for its loads, and takes that room.
  bool find_room(int node) {
    const size_t loads = ir::loads_in(graph_.nodes[node].expressions()).size();
    if (loads < 2) return true;
    std::map<int, size_t> totals;
    for (const auto& [key, site] : sites_[node]) {
      size_t& total = totals.try_emplace(site.kernel, added_loads_[site.kernel]).first->second;
      total += loads - 1;
      if (total > max_added_loads) return false;
    }
    for (const auto& [kernel, total] : totals) added_loads_[kernel] = total;
    return true;
  }

  bool should_store(int node) const {
    const ir::Node& n = graph_.nodes[node];
    if (is_view(n) || costs_[node] <= access_cost) return false;
    const double elements = count_of(extents_of(n.axes));
    double evaluations = 0;
    bool is_read_in_runs = false;
    for (const auto& [key, site] : sites_[node]) {
      evaluations += site.evaluations;
      is_read_in_runs |= !is_fixed(site.kernel);
    }
    if (is_fixed(node) && is_read_in_runs && elements <= small_constant) return true;
    const double stored =
        dispatch_cost + elements * (costs_[node] + access_cost) + evaluations * access_cost;
    const double copied = (static_cast<double>(sites_[node].size()) - 1) * costs_[node];
    return sites_[node].size() > max_copies || copied > max_copied_cost ||
           (fusion_ != Fusion::at_any_cost && stored < evaluations * costs_[node]);
  }

  void pass_on(const ir::Node& node, const Site& site) {
    const Syms variables = indices_of(concatenated(node.axes, node.inner));
    for (const ir::Expr& load : ir::loads_in(node.expressions())) {
      const int source = producers_[load.value()];
      if (!floats(source)) continue;
      const ir::Expr there = ir::substitute(load, variables, site.index);
      // Two reads of one element in one kernel are computed once.
      sites_[source].emplace(Fingerprint::of(site.kernel, there),
                             Site{site.kernel, there.args(), site.evaluations});
    }
  }

  const ir::Graph& graph_;
  Fusion fusion_;
  std::vector<Placement>& placements_;
  std::vector<int> producers_;
  std::vector<bool> is_fixed_;
  std::vector<double> costs_;
  std::vector<std::map<Fingerprint, Site>> sites_;
  std::vector<size_t> added_loads_;  // by kernel
};

}  // namespace

void store_costly_maps(const ir::Graph& graph, Fusion fusion, std::vector<Placement>& placements) {
  Inliner(graph, fusion, placements).run();
}

}  // namespace pumice::passes
