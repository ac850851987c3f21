#include "passes/pipeline.h"

#include "base/error.h"
#include "base/interruption.h"
#include "ir/verify.h"
#include "ir/verify_formats.h"
#include "kernels/requirements.h"
#include "passes/one_kernel.h"
#include "passes/passes.h"

namespace pumice::passes {

void optimize(ir::Graph& graph, const Target& target, const Settings& settings) {
  const std::vector<ir::Type> declared = ir::types_of(graph);
  const auto run = [&](const std::string& name, const std::function<void()>& pass) {
    check_interruption();
    pass();
    try {
      ir::verify(graph);
      ir::verify_formats(graph, declared);
    } catch (const Error&) {
      rethrow_with_context("after " + name);
    }
  };
  const bool merges = settings.fuse;
  const bool splits = !settings.fewest_kernels;
  const Fusion fusion = !merges  ? Fusion::within_operators
                        : splits ? Fusion::by_cost
                                 : Fusion::at_any_cost;

  run("lowering", [] {});
  run("multiplying bytes", [&] { multiply_bytes(graph, target, settings.fp16); });
  run("fusion", [&] { fuse(graph, target, fusion); });
  run("inlining dequantization", [&] { inline_dequantization(graph); });
  run("dropping repeats", [&] { drop_repeats(graph); });
  run("choosing precision", [&] { choose_precision(graph, settings.fp16); });
  if (merges) run("fusing attention", [&] { fuse_attention(graph, target); });
  if (splits) run("splitting keys", [&] { split_keys(graph, target); });
  run("expanding variances", [&] { expand_variances(graph); });
  if (merges) run("pulling products", [&] { pull_products(graph, target, fusion); });
  if (merges) run("merging siblings", [&] { merge_siblings(graph, target); });
  if (merges) run("folding norms", [&] { fold_norms(graph, target); });
  if (merges) run("summing in producers", [&] { sum_in_producers(graph, target); });
  if (splits) run("splitting reductions", [&] { split_reductions(graph, target); });
  if (merges) run("folding crops", [&] { fold_crops(graph, target); });
  if (merges && splits) run("inlining windows", [&] { inline_windows(graph, target); });
  if (splits) run("copying operands", [&] { copy_operands(graph); });
  run("prepacking", [&] { prepack_weights(graph, target); });
  run("choosing layouts", [&] { choose_layouts(graph, target, settings.storage); });
  if (merges) run("attaching stages", [&] { attach_stages(graph, target); });
  // A piece takes the layout of its whole, which may not be what a back end asked for.
  if (merges && target.requirements.empty())
    run("eliding concatenations", [&] { elide_concats(graph); });
  run("tabulating scales", [&] { tabulate_scales(graph, target); });
  kernels::verify_requirements(graph, target);
  if (settings.fewest_kernels) require_one_kernel(graph);
}

}  // namespace pumice::passes
