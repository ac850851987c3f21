#include "kernels/requirements.h"

#include <algorithm>
#include <numeric>

#include "base/error.h"
#include "base/lists.h"
#include "ir/notation.h"
#include "ir/print.h"
#include "ir/walk.h"
#include "kernels/family.h"
#include "kernels/texels.h"

namespace pumice::kernels {
namespace {

using Spelling = std::vector<Layout::Axis>;

/// A pack of the innermost axis alone moves nothing, so it is only an alignment.
Spelling normalized(Spelling axes) {
  const auto is_packed = [](const Layout::Axis& axis) { return axis.pack > 1; };
  if (std::none_of(axes.begin(), axes.end() - 1, is_packed))
    axes.back().alignment = std::lcm(axes.back().alignment, std::exchange(axes.back().pack, 1));
  return axes;
}

bool has_axes_of(const ir::Type& type, const Layout& pattern) {
  const std::string letters = ir::axis_letters(type);
  return pattern.is_any() || (std::ssize(pattern.axes()) == type.rank() &&
                              std::ranges::all_of(pattern.names(), [&](char name) {
                                return name == '*' || contains(letters, name);
                              }));
}

/// An axis is aligned if its extent in memory is a multiple, whether or not it had to be padded.
bool matches(const ir::Type& type, const Layout& pattern) {
  if (pattern.is_any()) return true;
  const std::string letters = ir::axis_letters(type);
  const Syms padded = type.layout.padded(type.shape);
  return std::ranges::equal(
      normalized(Layout(ir::layout_string(type)).axes()), normalized(pattern.axes()),
      [&](const Layout::Axis& found, const Layout::Axis& wanted) {
        return (wanted.name == '*' || wanted.name == found.name) && wanted.pack == found.pack &&
               wanted.extensions == found.extensions &&
               padded[letters.find(found.name)] % wanted.alignment == 0;
      });
}

bool loads(const ir::Expr& expr, ir::ValueId id) {
  return std::ranges::any_of(ir::loads_in({&expr, 1}),
                             [&](const ir::Expr& load) { return load.value() == id; });
}

}  // namespace

Operand::Operand(const ir::Graph& graph, const ir::Node& node, const Target& target,
                 ir::ValueId value, bool is_output, int64_t place)
    : node_(&node),
      target_(&target),
      type_(graph.values[value].type),
      value_(value),
      is_output_(is_output),
      place_(place) {
  for (const Requirement& requirement : target.requirements) {
    if (is_meant_by(requirement) && !is_conversion(graph, node))
      requirements_.push_back(requirement);
  }
}

std::vector<Operand> Operand::all_of(const ir::Graph& graph, const ir::Node& node,
                                     const Target& target) {
  std::vector<Operand> operands;
  for (const bool is_output : {false, true}) {
    int64_t place = 0;
    for (const ir::ValueId id : is_output ? node.outputs() : node.inputs())
      operands.push_back({graph, node, target, id, is_output, place++});
  }
  return operands;
}

std::string Operand::name() const {
  return message("{} {}", is_output_ ? "output" : "input", place_);
}

bool Operand::is_meant_by(const Requirement& requirement) const {
  using enum Requirement::Operand;
  if (is_output_ != (requirement.operand == output) ||
      requirement.variant != to_string(family_of(*node_, *target_)) ||
      !has_axes_of(type_, requirement.layout)) {
    return false;
  }
  if (requirement.operand != lhs && requirement.operand != rhs) return true;
  if (node_->kind != ir::Node::Kind::contract) return false;
  if (requirement.operand == lhs) return loads(node_->lhs(), value_);
  return std::ranges::any_of(sequence(0, node_->products),
                             [&](int product) { return loads(node_->rhs(product), value_); });
}

std::vector<ir::Layout> Operand::required_layouts() const {
  std::vector<ir::Layout> layouts;
  for (const Requirement& requirement : requirements_)
    layouts.push_back(ir::layout_of(requirement.layout, ir::axis_letters(type_)));
  return layouts;
}

std::optional<std::string> Operand::objection_to_image(const ir::Layout& layout,
                                                       const Sym& texel_variable) const {
  const int64_t limit =
      is_output_ ? target_->limits.storage_images : target_->limits.sampled_images;
  if (place_ >= limit) return message("a buffer, since it can only bind {} such images", limit);
  for (const ir::Store& store : node_->stores) {
    if (store.value == value_ && !fills_texels(*node_, store, type_.shape, layout, texel_variable))
      return "a buffer, since none of its threads holds a whole texel of that layout";
  }
  return std::nullopt;
}

std::optional<std::string> Operand::objection(const ir::Format& format,
                                              const Sym& texel_variable) const {
  for (const Requirement& requirement : requirements_) {
    const Storage storage = requirement.storage.value_or(format.storage);
    const ir::Type type = {type_.dtype, type_.shape, format.layout, format.storage,
                           type_.axis_names};
    if (storage != format.storage || !matches(type, requirement.layout))
      return message("{} in a {}", requirement.layout, storage);
  }
  if (format.storage == Storage::buffer) return std::nullopt;
  return objection_to_image(format.layout, texel_variable);
}

bool is_conversion(const ir::Graph& graph, const ir::Node& node) {
  const ir::Store& store = node.stores[0];
  if (node.kind != ir::Node::Kind::map || node.stores.size() > 1 ||
      store.element.kind() != ir::Expr::Kind::load) {
    return false;
  }
  return ir::index_syms(store.element.args()) == store.index &&
         graph.values[store.element.value()].type.shape == graph.values[store.value].type.shape;
}

void verify_requirements(const ir::Graph& graph, const Target& target) {
  for (const ir::Node& node : graph.nodes) {
    const Sym variable = texel_variable(graph, node, target).value_or(0);
    for (const Operand& operand : Operand::all_of(graph, node, target)) {
      const ir::Type& type = graph.values[operand.value()].type;
      const auto needed = operand.objection({type.layout, type.storage}, variable);
      if (!needed) continue;
      fail<LayoutError>("{} {}: {} (%{}) is {} in a {}, but the {} kernel needs {}", node.kind,
                        source_names(graph, node), operand.name(), operand.value(),
                        ir::layout_string(type), type.storage, family_of(node, target), *needed);
    }
  }
}

}  // namespace pumice::kernels
