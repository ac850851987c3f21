#include "passes/pipeline.h"

#include "base/error.h"
#include "ir/verify.h"
#include "kernels/requirements.h"
#include "passes/passes.h"

namespace pumice::passes {
namespace {

void place(ir::Graph& graph, const std::vector<ir::ValueId>& edges,
           const std::map<size_t, ir::Format>& formats) {
  for (const auto& [position, format] : formats) {
    ir::Type& type = graph.values[edges.at(position)].type;
    type.layout = format.layout;
    type.storage = format.storage;
  }
}

}  // namespace

void optimize(ir::Graph& graph, const Target& target, const Settings& settings) {
  const auto verify_after = [&](const std::string& step) {
    try {
      ir::verify(graph);
    } catch (const Error&) {
      rethrow_with_context("after " + step);
    }
  };
  place(graph, graph.inputs, settings.inputs);
  place(graph, graph.outputs, settings.outputs);
  verify_after("lowering");
  split_reductions(graph, target);
  verify_after("splitting reductions");
  fuse(graph, target, settings.fuse);
  verify_after("fusion");
  choose_precision(graph, settings.fp16);
  verify_after("choosing precision");
  if (settings.fuse) fuse_attention(graph, target);
  verify_after("fusing attention");
  if (settings.fuse) fold_norms(graph, target);
  verify_after("folding norms");
  prepack_weights(graph, target);
  verify_after("prepacking");
  choose_layouts(graph, target, settings.storage);
  verify_after("choosing layouts");
  kernels::verify_requirements(graph, target);
}

}  // namespace pumice::passes
