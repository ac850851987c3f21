#include "kernels/stages.h"

#include <algorithm>

#include "kernels/rows.h"

namespace pumice::kernels {
namespace {

/// Teams stay within a subgroup, so that no barrier is needed until the stage ends.
RowPlan plan_stage(const Task& task, const ir::Node& stage, int64_t threads) {
  const auto run = contiguous_run(task.graph, {stage.reductions[0].body}, stage.inner);
  RowPlan plan = {.rows = Traversal(stage.axes),
                  .along = traverse(stage.inner, run, false),
                  .threads = threads,
                  .lanes = task.target.subgroup_size,
                  .max_unrolled = task.target.is_software ? 1 : 144};
  if (run) plan.width = power_of_two_dividing(plan.along.run_length(), 4);
  while (2 * plan.team <= plan.lanes && 2 * plan.team * plan.rows.size() <= threads &&
         plan.steps() > 1) {
    plan.team *= 2;
  }
  return plan;
}

}  // namespace

int64_t stage_terms(const ir::Node& node) {
  int64_t terms = 0;
  for (const ir::Node& stage : node.stages) terms += stage.terms();
  return terms;
}

int64_t stage_bytes(const ir::Node& node) {
  int64_t bytes = 0;
  for (const ir::Node& stage : node.stages)
    bytes +=
        std::ssize(stage.stores) * round_up(4 * product(extents_of(stage.axes)).range().hi, 16);
  return bytes;
}

kir::Launch launch_with_stages(const Target& target, int64_t groups) {
  // Half of the shared memory holds four results of each thread, should its teams exchange them.
  const int64_t most = std::min(target.limits.threads, target.limits.shared_bytes / 32);
  return {groups, power_of_two_dividing(target.is_software ? 64 : 1024, most),
          target.subgroup_size};
}

void run_stages(Writer& k, const Task& task) {
  for (const ir::Node& stage : task.node.stages) {
    const RowPlan plan = plan_stage(task, stage, k.threads());
    k.loop(ceil_div(plan.rows.size(), plan.rows_per_group()),
           [&](const Sym& round) { reduce_rows(k, stage, plan, round * plan.rows_per_group()); });
    k.barrier();
  }
}

}  // namespace pumice::kernels
