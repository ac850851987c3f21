#include "kernels/rows.h"

#include <algorithm>

#include "base/lists.h"
#include "kernels/math.h"

namespace pumice::kernels {
namespace {

using kir::Value;
using kir::Values;

class RowReducer {
 public:
  RowReducer(Writer& k, const ir::Node& node, const RowPlan& plan)
      : k_(k), node_(node), plan_(plan) {}

  void write(const Sym& first_row) {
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
        k_.store(node_, outcomes, true);
      });
    }
    k_.when(k_.less(member(), 1), [&] { k_.store(node_, rows_, false); });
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
    for (; covered < std::min(plan_.team, plan_.lanes) && size_of(dtype) <= 4; covered *= 2) {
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

  Writer& k_;
  const ir::Node& node_;
  const RowPlan& plan_;
  std::vector<Outcome> rows_;
  std::optional<kir::Buffer> exchange_;
};

}  // namespace

Traversal traverse(const ir::Axes& axes, const std::optional<Run>& run, bool keeps_pack) {
  const int axis = run ? axis_following(indices_of(axes), run->variable) : -1;
  if (axis < 0) return Traversal(axes);
  const int64_t pack = keeps_pack && axes[axis].extent % run->pack == 0 ? run->pack : 1;
  return {axes, layout_along(static_cast<int>(axes.size()), axis, pack)};
}

void reduce_rows(Writer& k, const ir::Node& node, const RowPlan& plan, const Sym& first_row) {
  RowReducer(k, node, plan).write(first_row);
}

}  // namespace pumice::kernels
