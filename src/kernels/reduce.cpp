// Pooling, softmax and norms: how their rows are shared out among threads.
#include <algorithm>

#include "base/integers.h"
#include "base/lists.h"
#include "ir/texture.h"
#include "kernels/generators.h"
#include "kernels/rows.h"
#include "kernels/stages.h"
#include "kernels/texels.h"

namespace pumice::kernels {
namespace {

constexpr int64_t max_window = 64;

/// Gives each thread four neighbours along `variable`.
void hold_texels(RowPlan& plan, const ir::Node& node, const Sym& variable) {
  const bool is_inner = contains(indices_of(node.inner), variable);
  (is_inner ? plan.along : plan.rows) = in_texels(is_inner ? node.inner : node.axes, variable);
  (is_inner ? plan.width : plan.rows_per_thread) = ir::texel_lanes;
  plan.team = std::min<int64_t>(plan.team, 256);  // so that its exchange still fits
}

RowPlan make_plan(const Task& task) {
  const ir::Node& node = task.node;
  const auto run =
      contiguous_run(task.graph, {node.reductions[0].body}, concatenated(node.axes, node.inner));
  RowPlan plan = {traverse(node.axes, run, true), traverse(node.inner, run, false)};
  const int64_t device_threads = task.target.compute_units * 256;
  const int64_t most_threads = power_of_two_dividing(1024, task.target.limits.threads);
  int64_t vector = 4;
  for (const ir::ValueId id : node.inputs()) {
    if (size_of(task.graph.values[id].type.dtype) < 4) vector = 8;
  }

  if (task.target.is_software) {  // which takes longer to compile long code than to run a loop
    plan.max_unrolled = 1;
    vector = 2;
  }

  if (run && contains(indices_of(node.inner), run->variable)) {
    plan.width = power_of_two_dividing(plan.along.run_length(), vector);
    const int64_t vectors = ceil_power_of_two(plan.along.size() / plan.width);
    // Within a subgroup a team needs no barrier, so it outgrows one only for long rows.
    const int64_t lanes = std::max<int64_t>(task.target.subgroup_size, 8);
    const int64_t widest = plan.rows.size() < task.target.compute_units ? most_threads : 256;
    plan.team = std::min({std::max(vectors / 4, std::min(vectors, lanes)), widest, most_threads});
  } else {
    // A window is too short to share among threads, if there are enough of them.
    const bool is_window = plan.along.size() <= max_window &&
                           plan.rows.size() >= device_threads / 4 && !task.target.is_software;
    const int64_t spare = std::max(plan.rows.size() / device_threads, vector / 4);
    plan.rows_per_thread =
        power_of_two_dividing(plan.rows.run_length(), is_window ? std::min(vector, spare) : vector);
    if (is_window) plan.max_unrolled = 48;
    while (!is_window && plan.rows.size() / plan.rows_per_thread * plan.team < device_threads &&
           plan.along.size() > 8 * plan.team && plan.team < std::min<int64_t>(most_threads, 256)) {
      plan.team *= 2;
    }
  }
  if (const auto variable = texel_variable(task.graph, node, task.target))
    hold_texels(plan, node, *variable);
  const bool is_small = plan.rows.size() / plan.rows_per_thread * plan.team < device_threads;
  plan.threads = std::max({plan.team, task.target.subgroup_size, int64_t{is_small ? 32 : 128}});
  if (!node.stages.empty()) {
    plan.rows_per_thread = std::min<int64_t>(plan.rows_per_thread, 4);
    plan.threads = std::max(plan.team, launch_with_stages(task.target, 1).threads);
  }
  if (plan.team > 1 || !node.stages.empty()) plan.lanes = task.target.subgroup_size;
  return plan;
}

}  // namespace

Generated generate_reduce(const Task& task) {
  const RowPlan plan = make_plan(task);
  Writer k(task, {ceil_div(plan.rows.size(), plan.rows_per_group()), plan.threads, plan.lanes});
  const Sym first_row = k.group() * plan.rows_per_group();
  k.exit_unless(k.all(plan.rows.any_exists(first_row, plan.rows_per_group())));
  run_stages(k, task);
  reduce_rows(k, task.node, plan, first_row);
  return {
      k.complete(), Family::reduce,
      message("{} rows of {}, {} threads each", plan.rows.size(), plan.along.size(), plan.team)};
}

}  // namespace pumice::kernels
