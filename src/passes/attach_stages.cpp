// A small reduction is not worth a dispatch and a barrier: each workgroup of its readers repeats it
// instead, into shared memory. That merges partial sums, and runs a squeeze-and-excite as one
// kernel.
#include <algorithm>
#include <utility>

#include "base/lists.h"
#include "ir/walk.h"
#include "kernels/generate.h"
#include "kernels/requirements.h"
#include "kernels/stages.h"
#include "passes/merging.h"
#include "passes/passes.h"

namespace pumice::passes {
namespace {

using ir::Expr;
using ir::Node;

// On an H100 one workgroup gets through this many terms in about the 2.3 us of a dispatch.
constexpr int64_t max_stage_terms = 1 << 16;
/// A reduction's threads would be too few for more than this.
constexpr int64_t max_reader_terms = 1 << 18;
/// The stages' terms in all workgroups of a large matrix-vector product together, at 16 results
/// each.
constexpr int64_t max_repeated_terms = 1 << 20;
constexpr size_t max_stages = 3;
constexpr size_t max_readers = 4;

/// Whether teams of threads along its rows serve a node about as well as any kernel does.
bool runs_by_rows(const Node& node) {
  const auto is_narrow = [](const ir::Reduction& r) { return size_of(r.body.dtype()) <= 4; };
  if (node.kind == Node::Kind::reduce) return std::ranges::all_of(node.reductions, is_narrow);
  if (node.kind != Node::Kind::contract || node.block.rows > 0 || !is_narrow(node.reductions[0]))
    return false;
  // A matrix times one vector.
  ir::Axes axes = node.axes;
  std::erase_if(axes, [&](const ir::Axis& axis) {
    return !ir::uses_any({&node.lhs(), 1}, {axis});
  });
  return axes.empty();
}

class StageAttacher {
 public:
  StageAttacher(ir::Graph& graph, const Target& target)
      : graph_(graph),
        target_(target),
        readers_(graph.readers()),
        is_fixed_(graph.fixed_values()) {}

  /// If it succeeds, nothing reads the node any more.
  bool try_to_attach(const Node& node) {
    if (!can_be_stage(node)) return false;
    std::vector<int> readers;
    for (const ir::ValueId id : node.outputs()) {
      for (const int reader : readers_[id]) add_unique(readers, reader);
    }
    // Only plain sums are repeated in several kernels. The steps of a recurrent layer would
    // otherwise merge in ever new combinations, and share no kernels.
    const bool is_plain_sum = node.kind == Node::Kind::reduce && node.stages.empty();
    if (readers.size() > (is_plain_sum ? max_readers : 1)) return false;
    const auto hosts =
        map_each(readers, [&](int reader) { return with_stage(graph_.nodes[reader], node); });
    if (!std::ranges::all_of(hosts, [&](const Node& h) { return can_host(h); })) return false;
    for (size_t i = 0; i < readers.size(); ++i) graph_.nodes[readers[i]] = hosts[i];
    for (const ir::ValueId id : node.outputs()) {
      ir::Value& value = graph_.values[id];
      value.role = ir::Value::Role::local;
      value.type.dtype = DType::f32;
      value.type.layout = ir::Layout::row_major(value.type.rank());
      value.type.storage = Storage::buffer;
    }
    return true;
  }

 private:
  bool can_be_stage(const Node& node) const {
    const auto can_be_local = [&](const ir::Store& store) {
      const ir::Value& value = graph_.values[store.value];
      return value.role == ir::Value::Role::intermediate && !is_fixed_[store.value] &&
             widened(store.element.dtype()) == DType::f32 && !node.is_inner(store);
    };
    return runs_by_rows(node) && node.terms() <= max_stage_terms && !node.checks_indices() &&
           std::ranges::all_of(node.stores, can_be_local);
  }

  bool can_host(const Node& host) const {
    return has_kernel_with_stages(host) && host.stages.size() <= max_stages &&
           kernels::stage_bytes(host) <= target_.limits.shared_bytes / 4 &&
           fits_bindings(host, target_);
  }

  bool has_kernel_with_stages(const Node& host) const {
    if (host.kind == Node::Kind::map) return true;
    if (!runs_by_rows(host)) return false;
    // A vector that is repeated over several rows may get a tiled kernel that runs no stages.
    const kernels::Family family = kernels::family_of(host, target_);
    if (family != kernels::Family::fragment)
      return family == kernels::Family::reduce && host.terms() <= max_reader_terms;
    return kernels::stage_terms(host) * (product(extents_of(host.axes)).range().hi / 16) <=
           max_repeated_terms;
  }

  /// Shared memory holds fp32, whatever type the stage's results have.
  static Node with_stage(Node host, Node stage) {
    const std::vector<ir::ValueId> results = stage.outputs();
    const ir::Rewriter widen_loads([&](const Expr& e) {
      if (e.kind() != Expr::Kind::load || !contains(results, e.value())) return e;
      return Expr::load(e.value(), DType::f32, e.args()).cast(e.dtype());
    });
    host.rewrite(std::cref(widen_loads));

    for (ir::Store& store : stage.stores) store.element = widen(store.element);
    add_sources(host, stage);
    for (Node& earlier : std::exchange(stage.stages, {})) {
      const auto is_same = [&](const Node& other) { return other.outputs() == earlier.outputs(); };
      if (std::ranges::none_of(host.stages, is_same)) host.stages.push_back(std::move(earlier));
    }
    host.stages.push_back(std::move(stage));
    return host;
  }

  ir::Graph& graph_;
  const Target& target_;
  std::vector<std::vector<int>> readers_;
  std::vector<bool> is_fixed_;
};

}  // namespace

void attach_stages(ir::Graph& graph, const Target& target) {
  StageAttacher attacher(graph, target);
  for (Node& node : graph.nodes) {
    if (attacher.try_to_attach(node)) node.stores.clear();
  }
  std::erase_if(graph.nodes, [](const Node& node) { return node.stores.empty(); });
}

}  // namespace pumice::passes
