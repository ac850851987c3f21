#include "passes/layouts/costs.h"

#include <algorithm>

#include "base/lists.h"
#include "ir/walk.h"
#include "kernels/texels.h"
#include "kernels/variants.h"

namespace pumice::passes {
namespace {

using kernels::Operand;
using kernels::Run;
using Role = ir::Value::Role;

/// What each element costs when a kernel does not run through it in the order of memory. The
/// figures rank the cases and are not times.
struct Penalty {
  int64_t other_axis;
  int64_t other_pack;
};
/// A contraction loads each element of an operand many times, in its inner loop.
constexpr Penalty operand_penalty = {64, 16};
/// A scattered store makes the cache read the rest of each line first.
constexpr Penalty store_penalty = {8, 2};
constexpr Penalty load_penalty = {4, 1};
/// A tile of results spans several rows, so its epilogue is as glad of packs as of whole rows.
constexpr Penalty epilogue_penalty = {4, 0};
constexpr int64_t padding_cost = 4;
constexpr int64_t copy_cost = 16;
/// The 2.3 us of a dependent dispatch on an H100, as elements copied in that time.
constexpr int64_t dispatch_cost = copy_cost << 19;
/// Reading a buffer where the target prefers textures, and reading against the policy.
constexpr int64_t slower_read_cost = 4;
constexpr int64_t unwanted_read_cost = 1024;

/// One access of a value, and how its kernel would like it to lie.
struct Preference {
  int axis;  ///< -1 if none will do.
  int64_t pack;
  Penalty penalty;
};
using Preferences = std::vector<Preference>;

int64_t elements_of(const Syms& shape) {
  return product(ir::to_syms(ir::capacity_of(shape))).constant();
}

/// The index of each load of `id`. A coordinate that comes from data follows no variable.
std::vector<Syms> indices_in(const ir::Exprs& loads, ir::ValueId id) {
  std::vector<Syms> indices;
  for (const ir::Expr& load : loads) {
    if (load.value() != id) continue;
    indices.push_back(map_each(load.args(), [](const ir::Expr& coordinate) {
      return coordinate.kind() == ir::Expr::Kind::index ? coordinate.sym() : Sym(0);
    }));
  }
  return indices;
}

/// One for each axis along which any of `indices` moves with `run`.
Preferences preferences_of(const std::vector<Syms>& indices, const Run& run, Penalty penalty) {
  std::vector<int> axes;
  const auto moves = [&](const Sym& coordinate) { return depends_on(coordinate, run.variable); };
  for (const Syms& index : indices) {
    if (!run.variable.is_constant() && std::ranges::any_of(index, moves))
      add_unique(axes, kernels::axis_following(index, run.variable));
  }
  return map_each(axes, [&](int axis) { return Preference{axis, run.pack, penalty}; });
}

int64_t misfit(const Syms& shape, const ir::Format& format, const Preferences& preferences) {
  const int innermost = format.layout.innermost_axis(shape);
  if (innermost < 0) return 0;
  int64_t cost = 0;
  for (const auto& [axis, pack, penalty] : preferences) {
    const int64_t wanted = pack > 1 && kernels::divides_into(shape[innermost], pack) ? pack : 0;
    if (axis != innermost) {
      cost += penalty.other_axis;
    } else if (format.storage == Storage::buffer && format.layout.digits().back().count != wanted) {
      cost += penalty.other_pack;
    }
  }
  return cost;
}

class Modeller {
 public:
  Modeller(const ir::Graph& graph, const Target& target, StoragePolicy policy)
      : graph_(graph),
        target_(target),
        policy_(policy),
        uses_textures_(policy == StoragePolicy::texture ||
                       (policy == StoragePolicy::automatic && target.prefers_textures)),
        is_fixed_(graph.fixed_values()) {
    for (const ir::Node& node : graph.nodes) {
      operands_.push_back(Operand::all_of(graph, node, target));
      wishes_.push_back(kernels::wishes_of(node, target));
      for (const kernels::Wish& wish : wishes_.back()) add_unique(packs_, wish.run.pack);
    }
    std::erase(packs_, 1);
  }

  LayoutProblem build() && {
    list_formats();
    keep_block_sums_as_they_are();
    for (ir::ValueId id = 0; id < std::ssize(graph_.values); ++id) add_value(id);
    for (size_t node = 0; node < graph_.nodes.size(); ++node) add_node(node);
    return std::move(result_);
  }

 private:
  bool runs_at_load(size_t node) const { return is_fixed_[graph_.nodes[node].stores[0].value]; }

  /// A constant stays as it is, but runs may read a copy of it that was made at load.
  void list_formats() {
    result_.formats = map_each(graph_.values, [](const ir::Value& value) {
      return Formats{{value.type.layout, value.type.storage}};
    });
    const auto offer = [&](ir::ValueId id, const Formats& formats) {
      for (const ir::Format& format : formats) add_unique(result_.formats[id], format);
    };
    for (size_t node = 0; node < graph_.nodes.size(); ++node) {
      for (const Operand& operand : operands_[node]) {
        const ir::ValueId id = operand.value();
        const ir::Value& value = graph_.values[id];
        if (value.role != Role::intermediate && value.role != Role::constant) continue;
        offer(id, required_formats(operand, value.type, target_.limits));
        if (operand.is_output() && !value.is_prepacked)
          offer(id, buffer_formats(value.type, packs_));
        if (uses_textures_ && !operand.is_output() && !runs_at_load(node))
          offer(id, texture_formats(value, target_.limits));
      }
    }
  }

  /// They are few, and one thread at a time stores each.
  void keep_block_sums_as_they_are() {
    for (const ir::Node& node : graph_.nodes) {
      for (const ir::Store& store : node.stores) {
        if (store.is_block_sum) result_.formats[store.value].resize(1);
      }
    }
  }

  void add_value(ir::ValueId id) {
    const Formats& formats = result_.formats[id];
    result_.problem.options.push_back(static_cast<int>(formats.size()));
    if (formats.size() == 1) return;
    const Syms& shape = graph_.values[id].type.shape;
    const auto costs = map_each(formats, [&](const ir::Format& format) {
      const int64_t padding = elements_of(format.layout.padded(shape)) - elements_of(shape);
      // With nothing else to go by, a value stays as it is.
      return padding * padding_cost + (format == formats[0] ? 0 : 1);
    });
    result_.problem.terms.push_back({{id}, costs});
  }

  void add_node(size_t number) {
    const ir::Node& node = graph_.nodes[number];
    const std::vector<Run> variants = kernels::variants_of(node, target_, packs_);
    const Syms can_hold = kernels::texel_variables(node, target_);
    result_.problem.options.push_back(static_cast<int>(variants.size()));
    result_.texel_variables.push_back(map_each(variants, [&](const Run& run) {
      return contains(can_hold, run.variable) ? run.variable : Sym(0);
    }));
    for (const Operand& operand : operands_[number]) {
      const Formats& formats = result_.formats[operand.value()];
      if (variants.size() == 1 && formats.size() == 1) continue;
      Problem::Term term = {{static_cast<int>(graph_.values.size() + number), operand.value()}};
      const std::vector<Preferences> wanted = preferences(number, operand, variants);
      for (size_t variant = 0; variant < variants.size(); ++variant) {
        for (const ir::Format& format : formats) {
          term.costs.push_back(access_cost(number, operand, format, wanted[variant],
                                           result_.texel_variables[number][variant]));
        }
      }
      result_.problem.terms.push_back(std::move(term));
    }
  }

  /// For each variant.
  std::vector<Preferences> preferences(size_t number, const Operand& operand,
                                       const std::vector<Run>& variants) const {
    const ir::Node& node = graph_.nodes[number];
    Preferences always;
    for (const auto& [expr, run] : wishes_[number]) {
      const auto indices = indices_in(ir::loads_in({&expr, 1}), operand.value());
      always = concatenated(std::move(always), preferences_of(indices, run, operand_penalty));
    }
    std::vector<Syms> indices = indices_in(ir::loads_in(node.expressions()), operand.value());
    for (const ir::Store& store : node.stores) {
      if (store.value == operand.value()) indices.push_back(store.index);
    }
    const Penalty penalty = operand.is_output()       ? store_penalty
                            : wishes_[number].empty() ? load_penalty
                                                      : epilogue_penalty;
    return map_each(variants, [&](const Run& run) {
      return concatenated(always, preferences_of(indices, run, penalty));
    });
  }

  int64_t access_cost(size_t node, const Operand& operand, const ir::Format& format,
                      const Preferences& wanted, const Sym& texel_variable) const {
    const ir::Value& value = graph_.values[operand.value()];
    const ir::Format taken = format_taken(operand, value, format, texel_variable, target_.limits);
    const int64_t elements = elements_of(value.type.shape);
    const int64_t conversion =
        is_fixed_[operand.value()] ? 2 : dispatch_cost + elements * copy_cost;
    int64_t cost = taken == format ? 0 : conversion;
    if (runs_at_load(node)) return cost;
    if (!value.is_prepacked) cost += elements * misfit(value.type.shape, taken, wanted);
    return operand.is_output() ? cost : cost + storage_cost(taken.storage, elements);
  }

  int64_t storage_cost(Storage storage, int64_t elements) const {
    if (uses_textures_ == (storage != Storage::buffer)) return 0;
    if (uses_textures_ && policy_ == StoragePolicy::automatic) return elements * slower_read_cost;
    // The policy outweighs a conversion, and any order of access.
    return 2 * dispatch_cost + elements * unwanted_read_cost;
  }

  const ir::Graph& graph_;
  const Target& target_;
  StoragePolicy policy_;
  bool uses_textures_;
  std::vector<bool> is_fixed_;
  std::vector<std::vector<Operand>> operands_;
  std::vector<std::vector<kernels::Wish>> wishes_;
  std::vector<int64_t> packs_;  // that any kernel wishes for
  LayoutProblem result_;
};

}  // namespace

LayoutProblem layout_problem(const ir::Graph& graph, const Target& target, StoragePolicy policy) {
  return Modeller(graph, target, policy).build();
}

}  // namespace pumice::passes
