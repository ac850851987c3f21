// Solves for the format of each value, and inserts a conversion wherever a kernel cannot take it.
// Any kernel can address any layout in a buffer, so only images and back ends ever call for one.

#include "base/lists.h"
#include "ir/walk.h"
#include "passes/layouts/costs.h"
#include "passes/passes.h"

namespace pumice::passes {
namespace {

using Role = ir::Value::Role;

class Converter {
 public:
  /// `chosen` has each value's format. For a constant, it is that of the copy that runs read.
  Converter(ir::Graph& graph, const Target& target, Formats chosen)
      : graph_(graph),
        target_(target),
        chosen_(std::move(chosen)),
        is_fixed_(graph.fixed_values()) {
    for (size_t id = 0; id < chosen_.size(); ++id) {
      if (graph.values[id].role != Role::intermediate) continue;
      graph.values[id].type.layout = chosen_[id].layout;
      graph.values[id].type.storage = chosen_[id].storage;
    }
  }

  /// Nodes must come in their order.
  void add(const ir::Node& original, const Sym& texel_variable) {
    ir::Node node = original;
    std::vector<ir::Node> after;
    for (const kernels::Operand& operand : kernels::Operand::all_of(graph_, original, target_)) {
      const ir::ValueId id = operand.value();
      const bool reads_copy =
          graph_.values[id].role == Role::constant && !is_fixed_[original.stores[0].value];
      const ir::Format taken =
          format_taken(operand, graph_.values[id], reads_copy ? chosen_[id] : format_of(id),
                       texel_variable, target_.limits);
      if (taken == format_of(id)) continue;
      if (operand.is_output()) {
        after.push_back(copy(redirect_stores(node, id, taken), id, node));
      } else {
        redirect_loads(node, id, taken);
      }
    }
    nodes_.push_back(std::move(node));
    nodes_ = concatenated(std::move(nodes_), after);
  }

  std::vector<ir::Node> finish() && { return std::move(nodes_); }

 private:
  ir::Format format_of(ir::ValueId id) const {
    return {graph_.values[id].type.layout, graph_.values[id].type.storage};
  }

  ir::ValueId add_twin(ir::ValueId id, const ir::Format& format) {
    ir::Value twin = {.type = graph_.values[id].type,
                      .is_prepacked = graph_.values[id].is_prepacked};
    twin.type.layout = format.layout;
    twin.type.storage = format.storage;
    return graph_.add(std::move(twin));
  }

  ir::Node copy(ir::ValueId from, ir::ValueId to, const ir::Node& cause) const {
    const ir::Type& type = graph_.values[from].type;
    ir::Node node = {.axes = ir::make_axes("i", type.shape), .sources = cause.sources};
    const Syms index = indices_of(node.axes);
    node.stores = {{to, index, ir::Expr::load(from, type.dtype, ir::index_exprs(index))}};
    return node;
  }

  ir::ValueId redirect_stores(ir::Node& node, ir::ValueId id, const ir::Format& format) {
    const ir::ValueId twin = add_twin(id, format);
    for (ir::Store& store : node.stores) store.value = store.value == id ? twin : store.value;
    return twin;
  }

  /// All readers that need one format share its conversion.
  void redirect_loads(ir::Node& node, ir::ValueId id, const ir::Format& format) {
    const auto [entry, is_new] = twins_.emplace(Fingerprint::of(id, format), -1);
    if (is_new) {
      entry->second = add_twin(id, format);
      nodes_.push_back(copy(id, entry->second, node));
    }
    node.rewrite(ir::Rewriter([&, twin = entry->second](const ir::Expr& expr) {
      const bool is_redirected = expr.kind() == ir::Expr::Kind::load && expr.value() == id;
      return is_redirected ? ir::Expr::load(twin, expr.dtype(), expr.args()) : expr;
    }));
  }

  ir::Graph& graph_;
  const Target& target_;
  Formats chosen_;
  std::vector<bool> is_fixed_;
  FingerprintMap<ir::ValueId> twins_;
  std::vector<ir::Node> nodes_;
};

}  // namespace

void choose_layouts(ir::Graph& graph, const Target& target, StoragePolicy policy) {
  const LayoutProblem layouts = layout_problem(graph, target, policy);
  const std::vector<int> choices = solve(layouts.problem).choices;
  auto choice = choices.begin();
  Converter converter(graph, target, map_each(layouts.formats, [&](const Formats& formats) {
                        return formats[*choice++];
                      }));
  for (size_t node = 0; node < graph.nodes.size(); ++node)
    converter.add(graph.nodes[node], layouts.texel_variables[node][*choice++]);
  graph.nodes = std::move(converter).finish();
}

}  // namespace pumice::passes
