// Attention with an online softmax, on any device and for heads of any size. A workgroup takes some
// queries and some of a value's columns, and walks the keys a step at a time. In each step a thread
// scores a few keys, all threads exchange their weights through shared memory, and each mixes the
// values of its own columns.
#include <cmath>

#include "base/integers.h"
#include "base/lists.h"
#include "kernels/attention.h"
#include "kernels/generators.h"

namespace pumice::kernels {
namespace {

using kir::Value;
using kir::Values;

struct Plan {
  int64_t queries;  ///< Per thread.
  int64_t run;      ///< Keys that a thread scores in a step, and columns that it mixes.
  int64_t team;     ///< Threads that share queries.
  int64_t teams;
  int64_t unrolled = 8;  ///< Products in one round of a loop.

  int64_t height() const { return queries * teams; }
  int64_t width() const { return run * team; }
};

Plan make_plan(const Contraction& mix, const Target& target) {
  if (target.is_software) return {1, 4, 4, 4, 1};  // the smallest code
  Plan plan = {.queries = 4, .run = 4, .team = mix.columns.size() > 32 ? 16 : 8, .teams = 8};
  const auto leaves_units_idle = [&] {
    return mix.tiles(plan.height(), plan.width()) < target.compute_units;
  };
  if (leaves_units_idle()) plan.teams = 4;
  while (plan.queries > 1 && (leaves_units_idle() || plan.height() > 2 * mix.rows.size()))
    plan.queries /= 2;
  return plan;
}

class PlainAttention {
 public:
  explicit PlainAttention(const Task& task)
      : attention_(task.node),
        mix_(attention_.mix),
        plan_(make_plan(mix_, task.target)),
        k_(task, {mix_.tiles(plan_.height(), plan_.width()), plan_.team * plan_.teams}),
        access_(k_, task, mix_, plan_.height(), plan_.width()),
        member_(k_.thread() % plan_.team),
        team_values_(kir::Buffer::shared(k_, "team", DType::f32, plan_.height() * plan_.team)),
        weights_(kir::Buffer::shared(k_, "weights", DType::f32, plan_.height() * pitch())),
        top_(plan_.queries, k_.number(-INFINITY, DType::f32)),
        total_(zeros(plan_.queries)),
        sums_(zeros(plan_.queries * plan_.run)) {}

  Generated write() {
    const auto carried = [&] {
      return concatenated(concatenated(kir::pointers_to(top_), kir::pointers_to(total_)),
                          kir::pointers_to(sums_));
    };
    const Sym steps = (mix_.depth.axes()[0].extent + (plan_.width() - 1)) / plan_.width();
    k_.loop_carrying(steps, carried, [&](const Sym& step) {
      share_weights(scores(step * plan_.width()));
      mix_values(step * plan_.width());
    });
    store();
    return {k_.complete(), Family::plain_attention,
            message("{} heads of {} queries and {} keys, in steps of {}x{}", mix_.batch.size(),
                    mix_.rows.size(), mix_.depth.size(), plan_.height(), plan_.width())};
  }

 private:
  Values zeros(int64_t count) { return Values(count, k_.number(0, DType::f32)); }
  int64_t pitch() const { return plan_.width() + 4; }  // so that rows start in different banks
  Sym row(int64_t i) const { return k_.thread() / plan_.team * plan_.queries + i; }
  Sym own(int64_t j) const { return member_ * plan_.run + j; }

  /// Adds to each of `sums` the products of `left(i, position)` and `right(j, position)`.
  void multiply(Values& sums, int64_t length, const std::function<Value(int64_t, const Sym&)>& left,
                const std::function<Value(int64_t, const Sym&)>& right) {
    const int64_t unrolled = plan_.unrolled;
    k_.loop_carrying(
        ceil_div(length, unrolled), [&] { return kir::pointers_to(sums); },
        [&](const Sym& round) {
          for (int64_t step = 0; step < unrolled; ++step) {
            const Sym position = round * unrolled + step;
            for (int64_t n = 0; n < std::ssize(sums); ++n)
              sums[n] = fma(left(n / plan_.run, position), right(n % plan_.run, position), sums[n]);
          }
        });
  }

  Values scores(const Sym& first_key) {
    Values products = zeros(plan_.queries * plan_.run);
    const auto query = [&](int64_t i, const Sym& depth) {
      return k_.evaluate_or(attention_.query, access_.row(row(i)) + attention_.width.at(depth), {});
    };
    const auto key = [&](int64_t j, const Sym& depth) {
      const Point point = access_.batch() + mix_.depth.existing(first_key + own(j));
      return k_.evaluate_or(attention_.key, point + attention_.width.at(depth), {});
    };
    multiply(products, attention_.width.size(), query, key);
    for (int64_t n = 0; n < std::ssize(products); ++n) {
      const Point point =
          access_.row(row(n / plan_.run)) + mix_.depth.at(first_key + own(n % plan_.run));
      products[n] = k_.evaluate_or(attention_.score, point, lowest(DType::f32), {products[n]});
    }
    return products;
  }

  /// For each of this thread's queries, `values` combined over its team.
  Values across_team(ScalarOp op, Values values) {
    for (int64_t i = 0; i < plan_.queries; ++i)
      team_values_.store(row(i) * plan_.team + member_, {values[i]});
    k_.barrier();
    for (int64_t i = 0; i < plan_.queries; ++i) {
      values[i] = team_values_[row(i) * plan_.team];
      for (int64_t other = 1; other < plan_.team; ++other)
        values[i] = kir::apply(op, {values[i], team_values_[row(i) * plan_.team + other]});
    }
    return values;
  }

  void share_weights(const Values& scores) {
    Values top = top_;
    for (int64_t n = 0; n < std::ssize(scores); ++n)
      top[n / plan_.run] = kir::apply(ScalarOp::max, {top[n / plan_.run], scores[n]});
    top = across_team(ScalarOp::max, top);
    for (int64_t i = 0; i < plan_.queries; ++i) {
      const Value decay = softmax_weight(top_[i], top[i]);
      total_[i] = total_[i] * decay;
      Values weights;
      for (int64_t n = i * plan_.run; n < (i + 1) * plan_.run; ++n) {
        weights.push_back(softmax_weight(scores[n], top[i]));
        total_[i] = total_[i] + weights.back();
        sums_[n] = sums_[n] * decay;
      }
      weights_.store(row(i) * pitch() + own(0), weights);
    }
    top_ = top;
    k_.barrier();
  }

  /// Keys beyond the end have no weight, so any existing value can stand in for theirs.
  void mix_values(const Sym& first_key) {
    const auto weight = [&](int64_t i, const Sym& key) { return weights_[row(i) * pitch() + key]; };
    const auto value = [&](int64_t j, const Sym& key) {
      const Point point = access_.batch() + mix_.depth.existing(first_key + key) +
                          mix_.columns.at(access_.first_column() + own(j));
      return k_.evaluate_or(attention_.value, point, {});
    };
    multiply(sums_, plan_.width(), weight, value);
  }

  void store() {
    const Values total = across_team(ScalarOp::add, total_);
    std::vector<Outcome> outcomes;
    for (int64_t n = 0; n < std::ssize(sums_); ++n) {
      const int64_t i = n / plan_.run;
      const Value mixed = select(total[i].like(0) < total[i], sums_[n] / total[i],
                                 total[i].like(attention_.undefined));
      outcomes.push_back({access_.at(row(i), own(n % plan_.run)), {{}, top_[i], total[i], mixed}});
    }
    k_.store(outcomes);
  }

  Attention attention_;
  const Contraction& mix_;
  Plan plan_;
  Writer k_;
  TileAccess access_;
  Sym member_;
  kir::Buffer team_values_;
  kir::Buffer weights_;
  Values top_;    // for each query: the largest score so far,
  Values total_;  // this thread's share of the sum of weights,
  Values sums_;   // and its columns of the weighted values
};

}  // namespace

Generated generate_plain_attention(const Task& task) { return PlainAttention(task).write(); }

}  // namespace pumice::kernels
