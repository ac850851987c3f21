#include "passes/pipeline.h"

#include "base/error.h"
#include "ir/verify.h"
#include "ir/verify_formats.h"
#include "kernels/requirements.h"
#include "passes/passes.h"

namespace pumice::passes {

void optimize(ir::Graph& graph, const Target& target, const Settings& settings) {
  const std::vector<ir::Type> declared = ir::types_of(graph);
  const auto verify_after = [&](const std::string& step) {
    try {
      ir::verify(graph);
      ir::verify_formats(graph, declared);
    } catch (const Error&) {
      rethrow_with_context("after " + step);
    }
  };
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
