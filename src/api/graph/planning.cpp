#include "api/graph/planning.h"

#include "api/graph/bodies.h"
#include "api/graph/text.h"
#include "base/lists.h"
#include "ops/channels.h"
#include "ops/custom.h"
#include "ops/script.h"
#include "ops/signatures.h"

namespace pumice::drafting {
namespace {

/// More results than this are a mistake, and would only exhaust memory.
constexpr int64_t max_results = 65536;

size_t usual_count(const Plan& plan) {
  const ops::Operation& operation = plan.operation;
  if (operation.type != "Split") return ops::signature_of(operation.type).outputs;
  if (plan.inputs.size() < 2 || plan.inputs[1].name.empty()) {
    return ops::Call(operation, {}).attribute<int64_t>("num_outputs");
  }
  const Sym parts = product(plan.inputs[1].tensor().shape);
  require(parts.is_constant(), "the number of parts must be fixed");
  return parts.constant();
}

/// Gives the operation its name, and the names of its inputs and results.
void connect(const Draft& draft, size_t count, const Labels& labels, Plan& plan) {
  require(count >= 1 && count <= max_results, "it cannot have {} results",
          static_cast<int64_t>(count));
  ops::Operation& operation = plan.operation;
  operation.name =
      labels.name.empty() ? message("{}_{}", operation.type, draft.size()) : labels.name;
  operation.inputs = map_each(plan.inputs, [](const Known& input) { return input.name; });
  for (size_t i = 0; i < count; ++i) operation.outputs.push_back(value_name(draft.size() + i));
}

void infer_results(Plan& plan) {
  ops::Operation& operation = plan.operation;
  const auto inputs = map_each(plan.inputs, [](const Known& input) { return input.named(); });
  ops::require_names_agree(operation, inputs);
  if (!operation.lowering) operation.lowering = ops::lowering_by_names(operation, inputs);
  plan.results = plan.inference.results_of(operation, plan.inputs);
  for (Known& result : plan.results) {
    if (!result.is_tensor()) continue;
    const std::string names = ops::result_names(operation, inputs, result.tensor().shape);
    if (names.find_first_not_of('*') != std::string::npos) result.layout = names;
  }
}

void declare_axes(const Labels& labels, Plan& plan) {
  if (!labels.layout.is_any()) plan.results[0].declare(labels.layout);
  const auto names = [](const Known& value) { return value.axis_names(); };
  plan.operation.input_axes = map_each(plan.inputs, names);
  plan.operation.output_axes = map_each(plan.results, names);
}

void plan_bodies(Draft& draft, const Request& request, const Functions& functions, Plan& plan) {
  plan.results = record_bodies(draft, functions, plan);
  const size_t count = request.count.value_or(plan.results.size());
  require(count <= plan.results.size(), "it has only {} results", plan.results.size());
  connect(draft, count, request.labels, plan);
  plan.results.resize(count);
  for (size_t i = 0; i < count; ++i) plan.results[i].name = plan.operation.outputs[i];
  ops::write_script({.operations = {plan.operation}});  // checks the bodies against the node
}

void require_no_captures(const ops::Model& function) {
  std::set<std::string> own = {""};
  for (const Port& port : function.inputs) own.insert(port.name);
  for (const auto& [name, array] : function.initializers) own.insert(name);
  const auto require_own = [&](const std::string& name) {
    require(own.contains(name), "the function uses {}, which must be one of its inputs", name);
  };
  for (const ops::Operation& operation : function.operations) {
    require(!has_bodies(operation.type), "the function cannot hold {}", operation.type);
    for (const std::string& name : operation.inputs) require_own(name);
    own.insert(operation.outputs.begin(), operation.outputs.end());
  }
  for (const Port& port : function.outputs) require_own(port.name);
}

/// Sets what `function` makes of one element of each input as the attribute "function".
const ops::Model& record_elements(Draft& draft, const Function& function, Plan& plan) {
  require(!plan.inputs.empty(), "it needs an input");
  const Body body = draft.record(function, map_each(plan.inputs, [](const Known& input) {
                                   return Known::data("", input.tensor().dtype, {});
                                 }));
  require(body.results.size() == 1, "the function must return one value, not {}",
          body.results.size());
  require_no_captures(*body.model);
  plan.operation.attributes.emplace("function", body.model);
  return *body.model;
}

void set_reduction(const Reduction& reduction, Plan& plan) {
  size_t rank = 0;
  for (const Known& input : plan.inputs) rank = std::max(rank, input.tensor().shape.size());
  const std::vector<int> all = sequence(0, static_cast<int>(rank));
  auto& attributes = plan.operation.attributes;
  attributes["combine"] = reduction.combine;
  attributes["axes"] = reduction.axes.value_or(ops::Ints(all.begin(), all.end()));
  attributes["keepdims"] = int64_t{reduction.keepdims ? 1 : 0};
}

}  // namespace

Plan plan_operator(Draft& draft, const Request& request) {
  Plan plan = {.operation = {request.type}, .inference = draft.inference()};
  try {
    const Functions functions = bind_operands(draft, request, plan);
    if (has_bodies(request.type)) {
      plan_bodies(draft, request, functions, plan);
    } else {
      connect(draft, request.count ? *request.count : usual_count(plan), request.labels, plan);
      infer_results(plan);
    }
    declare_axes(request.labels, plan);
  } catch (const Error&) {
    rethrow_with_context(call_text(request.type, request.inputs));
  }
  return plan;
}

Plan plan_primitive(Draft& draft, const Function& function, const Values& inputs,
                    const std::optional<Reduction>& reduction, const Labels& labels) {
  Plan plan = {.operation = {reduction ? "Reduce" : "Map"}};
  try {
    plan.inputs = map_each(inputs, [&](const Value& input) { return draft.known(input); });
    const ops::Model& body = record_elements(draft, function, plan);
    plan.operation.lowering = reduction ? ops::custom_reduce(body) : ops::custom_map(body);
    if (reduction) set_reduction(*reduction, plan);
    plan.inference = draft.inference();
    connect(draft, 1, labels, plan);
    infer_results(plan);
    declare_axes(labels, plan);
  } catch (const Error&) {
    rethrow_with_context(call_text(plan.operation.type, {inputs.begin(), inputs.end()}));
  }
  return plan;
}

}  // namespace pumice::drafting
