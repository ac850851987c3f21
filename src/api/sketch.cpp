#include "pumice/sketch.h"

#include "api/devices.h"
#include "api/graph/planning.h"
#include "api/graph_access.h"
#include "base/error.h"
#include "base/lists.h"
#include "ir/print.h"
#include "kernels/generate.h"
#include "passes/pipeline.h"

namespace pumice {
namespace {

/// The cpu device has no kernels and no limits. It answers as a roomy GPU would.
Target target_of(const std::string& device) {
  if (const auto opened = open_device({.device = device})) return opened->target;
  Target target = {.name = "cpu", .features = {.fp16 = true, .fp64 = true, .int64 = true}};
  target.limits.buffers = 64;
  target.limits.buffer_bytes = target.limits.allocation_bytes = target.limits.memory_bytes =
      INT64_MAX / 2;
  return target;
}

/// Does all that a Session would, short of the driver's compiler.
void compile(ops::Lowered lowered, const Target& target, const passes::Settings& settings) {
  ir::Graph& graph = lowered.graph;
  if (graph.outputs.empty()) return;
  passes::optimize(graph, target, settings);
  for (const ir::Node& node : graph.nodes) {
    for (const ir::ValueId id : concatenated(node.inputs(), node.outputs())) {
      require<OutOfMemoryError>(graph.values[id].capacity_bytes() <= target.limits.memory_bytes,
                                "{} is too large for the device", graph.values[id].type);
    }
    kernels::generate({graph, node, target, lowered.variables});
  }
}

ops::Lowered as_one_segment(const drafting::Inference& inference, const ops::Model& model) {
  std::optional<ops::Lowered> lowered = inference.lower(model);
  require<UnsupportedError>(lowered && !lowered->next,
                            "a sketch must be one kernel, but data decides a size or a branch");
  return *std::move(lowered);
}

/// Even one that nothing uses yet counts: no later call could join it to another.
void require_one_contraction(const drafting::Inference& inference, ops::Model model) {
  model.outputs.clear();
  model.is_probed = true;
  for (const ops::Operation& operation : model.operations) {
    for (const std::string& name : operation.outputs) model.outputs.push_back({name});
  }
  const ir::Graph graph = as_one_segment(inference, model).graph;
  const std::vector<bool> is_fixed = graph.fixed_values();
  std::vector<std::string> names;
  for (const ir::Node& node : graph.nodes) {
    if (node.kind != ir::Node::Kind::contract || is_fixed[node.stores[0].value]) continue;
    names.push_back(join(source_names(graph, node)));
  }
  require<UnsupportedError>(names.size() <= 1,
                            "a sketch holds at most one contraction, but it would have {}", names);
}

/// The reason is the error that `check` throws for the operator's plan.
Status status_of(drafting::Draft& draft, const drafting::Request& request,
                 const std::function<void(const drafting::Plan&)>& check) {
  try {
    check(plan_operator(draft, request));
  } catch (const Error& error) {
    return {error.what()};
  }
  return {};
}

}  // namespace

Sketch::Sketch(const std::string& device) : target_(std::make_shared<Target>(target_of(device))) {
  GraphAccess::draft(*this).restrict_to(
      device, [target = target_](const drafting::Inference& inference, const ops::Model& model) {
        require_one_contraction(inference, model);
        compile(as_one_segment(inference, model), *target, {.fewest_kernels = true});
      });
}

Status Sketch::is_supported(const std::string& type, const Operands& inputs,
                            const Attributes& attributes, std::optional<size_t> count,
                            const Labels& labels) const {
  drafting::Draft& draft = GraphAccess::draft(*this);
  return status_of(draft, {type, inputs, attributes, count, labels},
                   [&](const drafting::Plan& plan) {
                     // What the sketch holds runs already, so it cannot be the cause of a no.
                     if (auto lowered = plan.inference.lower(draft.ending_with(plan))) {
                       compile(*std::move(lowered), *target_, {});
                     }
                   });
}

Status Sketch::validate(const std::string& type, const Operands& inputs,
                        const Attributes& attributes, std::optional<size_t> count,
                        const Labels& labels) const {
  drafting::Draft& draft = GraphAccess::draft(*this);
  return status_of(draft, {type, inputs, attributes, count, labels},
                   [&](const drafting::Plan& plan) { draft.admit(plan); });
}

}  // namespace pumice
