#include "api/graph/draft.h"

#include <algorithm>

#include "api/graph_access.h"
#include "base/error.h"
#include "base/lists.h"

namespace pumice::drafting {
namespace {

/// The layout of an output: `declared`, with the value's names where it has none.
Layout output_layout(const Known& value, const Layout& declared) {
  if (declared.is_any()) return value.layout;
  Known(value).declare(declared);
  const std::string names = value.axis_names();
  std::vector<Layout::Axis> axes = declared.axes();
  for (size_t i = 0; i < axes.size(); ++i) {
    if (axes[i].name == '*') axes[i].name = names[i];
    require<LayoutError>(names[i] == '*' || names[i] == axes[i].name,
                         "the layout {} does not fit {}. Transpose it first", declared, value);
  }
  return join(axes, "");
}

}  // namespace

std::string value_name(size_t number) { return message("%{}", number); }

void Plan::add_to(ops::Model& model) const {
  model.initializers.insert(constants.begin(), constants.end());
  model.operations.push_back(operation);
}

Draft::Draft(ops::Model loaded) : is_loaded_(true) { *model() = std::move(loaded); }

void Draft::restrict_to(const std::string& device, Gate gate) {
  edit().sketched_for = device;
  gate_ = std::move(gate);
}

const Known& Draft::known(const Value& value) const {
  const Draft& owner = GraphAccess::draft(value);
  const Entry& entry = owner.values_[GraphAccess::number(value)];
  require(&owner == this, "{} belongs to another {}", entry.known,
          owner.gate_ ? "sketch" : "graph");
  require(std::ranges::find(scopes_, entry.scope, &Scope::id) != scopes_.end(),
          "{} exists only within the function that made it", entry.known);
  return entry.known;
}

ops::Model& Draft::edit() {
  require(!is_loaded_, "nothing can be added to a graph that was read from a file");
  std::shared_ptr<ops::Model>& model = scopes_.back().model;
  if (model.use_count() > 1) model = std::make_shared<ops::Model>(*model);
  return *model;
}

Value Draft::define(Known known) {
  values_.push_back({std::move(known), scopes_.back().id});
  return GraphAccess::value(shared_from_this(), values_.size() - 1);
}

void Draft::require_new_port(const std::string& name) const {
  require(scopes_.size() == 1, "a function cannot add the input or output '{}'", name);
  require(!name.empty() && name[0] != '%' && !contains(name, '\n'),
          "'{}' cannot name an input or output", name);
  for (const auto* ports : {&model()->inputs, &model()->outputs}) {
    require(std::ranges::find(*ports, name, &Port::name) == ports->end(),
            "there is already an input or output '{}'", name);
  }
}

Value Draft::input(const std::string& name, const ValueType& type) {
  require_new_port(name);
  const Port port = {name, type.dtype, std::vector<Dimension>(type.shape.begin(), type.shape.end()),
                     type.layout};
  Known value = Known::data(name, type.dtype, shape_of(port));
  value.declare(type.layout);
  edit().inputs.push_back(port);
  return define(std::move(value));
}

Value Draft::constant(const Array& array, const Layout& layout) {
  Known value = Known::constant(value_name(size()), array);
  value.declare(layout);
  edit().initializers.emplace(value.name, array);
  return define(std::move(value));
}

void Draft::output(const std::string& name, const Value& value, const Layout& layout) {
  require_new_port(name);
  Known result = known(value);
  require<UnsupportedError>(result.is_tensor(), "output '{}' is not a tensor", name);
  result.layout = output_layout(result, layout);
  const std::vector<std::string> axes = {result.axis_names()};
  const auto add_to = [&](ops::Model& model) {
    model.operations.push_back({"Identity", "", name, {result.name}, {name}, {}, {}, axes, axes});
    model.outputs.push_back(result.port());
    model.outputs.back().name = name;
  };
  if (gate_) {
    ops::Model candidate = *model();
    add_to(candidate);
    gate_(inference_, candidate);
  }
  add_to(edit());
}

ops::Model Draft::ending_with(const Plan& plan) const {
  require(scopes_.size() == 1, "this cannot be asked within a function");
  ops::Model candidate = *model();
  plan.add_to(candidate);
  candidate.outputs = map_each(plan.results, [](const Known& result) { return result.port(); });
  candidate.is_probed = true;  // a result may be a sequence
  return candidate;
}

void Draft::admit(const Plan& plan) const {
  if (gate_ && scopes_.size() == 1) gate_(plan.inference, ending_with(plan));
}

Values Draft::add(const Plan& plan) {
  admit(plan);
  plan.add_to(edit());
  inference_ = plan.inference;
  return map_each(plan.results, [&](const Known& result) { return define(result); });
}

Body Draft::record(const Function& function, std::vector<Known> parameters) {
  require(function != nullptr, "the function is empty");
  scopes_.push_back({++scopes_made_});
  try {
    Values given;
    for (Known& parameter : parameters) {
      parameter.name = value_name(size());
      edit().inputs.push_back(parameter.port());
      given.push_back(define(parameter.as_data()));
    }
    const auto results = map_each(function(given), [&](const Value& each) { return known(each); });
    edit().outputs = map_each(results, [](const Known& result) { return result.port(); });
    Body body = {scopes_.back().model, results};
    scopes_.pop_back();
    return body;
  } catch (...) {
    scopes_.pop_back();
    throw;
  }
}

}  // namespace pumice::drafting
