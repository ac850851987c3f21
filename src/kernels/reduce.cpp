// Chains of reductions over rows: pooling, softmax, norms. A team of threads takes each row. Short
// rows are unrolled, so that each element is loaded once and stays in a register for the whole
// chain.
#include <algorithm>

#include "base/integers.h"
#include "base/lists.h"
#include "ir/texture.h"
#include "kernels/access.h"
#include "kernels/generators.h"
#include "kernels/math.h"
#include "kernels/texels.h"

namespace pumice::kernels {
namespace {

using kir::Value;
using kir::Values;

constexpr int64_t max_window = 64;

struct Plan {
  Traversal rows;
  Traversal along;
  int64_t rows_per_thread = 1;  ///< More than one where neighbouring rows are neighbours in memory.
  int64_t width = 1;            ///< Consecutive elements of a row that a thread takes at once.
  int64_t team = 1;             ///< Threads per row: a power of two.
  int64_t threads = 1;
  int64_t max_unrolled = 96;  ///< Elements that a thread visits without a loop.

  int64_t rows_per_group() const { return threads / team * rows_per_thread; }
  int64_t steps() const { return ceil_div(along.size(), team * width); }
};

/// `axes` with that of `run` innermost, if it is among them.
Traversal traverse(const ir::Axes& axes, const std::optional<Run>& run, bool keeps_pack) {
  const int axis = run ? axis_following(indices_of(axes), run->variable) : -1;
  if (axis < 0) return Traversal(axes);
  const int64_t pack = keeps_pack && axes[axis].extent % run->pack == 0 ? run->pack : 1;
  return {axes, layout_along(static_cast<int>(axes.size()), axis, pack)};
}

/// Gives each thread four neighbours along `variable`: a texel, which may end in padding.
void hold_texels(Plan& plan, const ir::Node& node, const Sym& variable) {
  const bool is_inner = contains(indices_of(node.inner), variable);
  const ir::Axes& axes = is_inner ? node.inner : node.axes;
  const int axis = axis_following(indices_of(axes), variable);
  const auto order = ir::Layout::row_major(static_cast<int>(axes.size()));
  (is_inner ? plan.along : plan.rows) = {axes, order.packed(axis, ir::texel_lanes)};
  (is_inner ? plan.width : plan.rows_per_thread) = ir::texel_lanes;
  plan.team = std::min<int64_t>(plan.team, 256);  // so that its exchange still fits
}

Plan make_plan(const Task& task) {
  const ir::Node& node = task.node;
  const auto run =
      contiguous_run(task.graph, {node.reductions[0].body}, concatenated(node.axes, node.inner));
  Plan plan = {traverse(node.axes, run, true), traverse(node.inner, run, false)};
  const int64_t device_threads = task.target.compute_units * 256;
  const int64_t most_threads = std::min<int64_t>(task.target.limits.threads, 1024);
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
  return plan;
}

class ReduceKernel {
 public:
  ReduceKernel(const Task& task, const Plan& plan)
      : node_(task.node),
        plan_(plan),
        lanes_(plan.team > 1 ? task.target.subgroup_size : 0),
        k_(task, {ceil_div(plan.rows.size(), plan.rows_per_group()), plan.threads, lanes_}) {}

  kir::Kernel write() {
    const Sym first_row = k_.group() * plan_.rows_per_group();
    k_.exit_unless(k_.all(plan_.rows.any_exists(first_row, plan_.rows_per_group())));
    for (int64_t i = 0; i < plan_.rows_per_thread; ++i) {
      rows_.push_back(
          {plan_.rows.at(first_row + k_.thread() / plan_.team * plan_.rows_per_thread + i)});
    }

    for (const ir::Reduction& reduction : node_.reductions) {
      const Values totals = across_team(reduction, within_thread(reduction));
      for (size_t i = 0; i < rows_.size(); ++i) rows_[i].results.push_back(totals[i]);
    }

    if (std::ranges::any_of(node_.stores, [&](const ir::Store& s) { return node_.is_inner(s); })) {
      for_each_batch([&](const std::vector<Point>& elements) {
        std::vector<Outcome> outcomes;
        for (const Point& element : elements) {
          for (const Outcome& row : rows_) outcomes.push_back({row.point + element, row.results});
        }
        k_.store(outcomes, true);
      });
    }
    k_.when(k_.less(member(), 1), [&] { k_.store(rows_); });
    return k_.complete();
  }

 private:
  Sym member() const { return k_.thread() % plan_.team; }

  /// Visits this thread's share of a row, in batches of points that are written out straight.
  void for_each_batch(const std::function<void(const std::vector<Point>&)>& visit) {
    const int64_t per_step = plan_.width * plan_.rows_per_thread;
    const int64_t steps = plan_.steps();
    int64_t unrolled = steps;
    if (steps * per_step > plan_.max_unrolled) {
      // Along a window, one of its rows at a time, so that the taps within it are constants.
      const int64_t row = plan_.along.run_length();
      const bool by_rows =
          plan_.team == 1 && row < steps && row * per_step <= 2 * plan_.max_unrolled;
      unrolled = by_rows ? row : std::max<int64_t>(plan_.max_unrolled / 3 / per_step, 1);
    }
    const auto visit_steps = [&](const Sym& first, int64_t count) {
      std::vector<Point> elements;
      for (int64_t step = 0; step < count; ++step) {
        const Sym start = ((first + step) * plan_.team + member()) * plan_.width;
        for (int64_t i = 0; i < plan_.width; ++i) elements.push_back(plan_.along.at(start + i));
      }
      visit(elements);
    };
    k_.loop(steps / unrolled, [&](const Sym& i) { visit_steps(i * unrolled, unrolled); });
    visit_steps(steps / unrolled * unrolled, steps % unrolled);
  }

  Values within_thread(const ir::Reduction& reduction) {
    const DType dtype = reduction.body.dtype();
    std::vector<kir::Variable> partial;
    while (partial.size() < rows_.size())
      partial.emplace_back(k_.constant(reduction.identity(), widened(dtype)));
    for_each_batch([&](const std::vector<Point>& elements) {
      Values totals = map_each(partial, [](const kir::Variable& total) { return total.get(); });
      for (const Point& element : elements) {
        for (size_t i = 0; i < rows_.size(); ++i) {
          const Value term = k_.evaluate_or(reduction.body, rows_[i].point + element,
                                            reduction.identity(), rows_[i].results);
          totals[i] = compute(reduction.op, dtype, {totals[i], term});
        }
      }
      for (size_t i = 0; i < rows_.size(); ++i) partial[i].set(totals[i]);
    });
    return map_each(partial, [](const kir::Variable& total) { return total.get(); });
  }

  /// Leaves the team's totals with every member.
  Values across_team(const ir::Reduction& reduction, Values totals) {
    const DType dtype = reduction.body.dtype();
    int64_t covered = 1;
    // Shuffling 64 bits is a feature of its own.
    for (; covered < std::min(plan_.team, lanes_) && size_of(dtype) <= 4; covered *= 2) {
      for (Value& total : totals)
        total = compute(reduction.op, dtype, {total, shuffle_xor(total, covered)});
    }
    while (covered < plan_.team) {
      const int64_t count = std::min<int64_t>(plan_.team / covered, 32);
      const kir::Buffer exchange = claim_exchange().as(widened(dtype));
      const int64_t per_thread = std::ssize(totals);
      exchange.store(k_.thread() * per_thread, totals);
      k_.barrier();
      const Sym leader = k_.thread() / (covered * count) * (covered * count);
      for (int64_t i = 0; i < per_thread; ++i) {
        totals[i] = exchange[leader * per_thread + i];
        for (int64_t j = 1; j < count; ++j) {
          totals[i] = compute(reduction.op, dtype,
                              {totals[i], exchange[(leader + j * covered) * per_thread + i]});
        }
      }
      covered *= count;
    }
    return totals;
  }

  /// Shared memory that nobody is still reading.
  kir::Buffer claim_exchange() {
    if (exchange_) {
      k_.barrier();
      return *exchange_;
    }
    const bool is_wide = std::ranges::any_of(
        node_.reductions, [](const ir::Reduction& r) { return size_of(r.body.dtype()) == 8; });
    return exchange_.emplace(kir::Buffer::shared(k_, "exchange", is_wide ? DType::u64 : DType::u32,
                                                 plan_.threads * plan_.rows_per_thread));
  }

  const ir::Node& node_;
  const Plan& plan_;
  int64_t lanes_;
  Writer k_;
  std::vector<Outcome> rows_;
  std::optional<kir::Buffer> exchange_;
};

}  // namespace

Generated generate_reduce(const Task& task) {
  const Plan plan = make_plan(task);
  return {
      ReduceKernel(task, plan).write(), Family::reduce,
      message("{} rows of {}, {} threads each", plan.rows.size(), plan.along.size(), plan.team)};
}

}  // namespace pumice::kernels
