// Evaluates expressions at many points at a time, one column of values per subexpression.
#pragma once

#include <deque>
#include <functional>
#include <vector>

#include <algorithm>
#include "ir/graph.h"

namespace pumice::reference {

/// What a node's expressions can refer to.
struct Environment {
  const Sizes& sizes;
  /// The contents of a value.
  std::function<const Array&(ir::ValueId)> array;
  /// The results of the node's reductions so far, one per point of its outer axes.
  std::vector<std::vector<Scalar>> results;
};

class Interpreter {
 public:
  using Column = std::vector<Scalar>;

  /// The points are those of `outer` and then `inner`, in row-major order.
  Interpreter(const Environment& environment, const ir::Axes& outer, const ir::Axes& inner);

  /// The column that will hold `expr`.
  const Column& add(const ir::Expr& expr);

  /// Evaluates points `begin` to `end - 1` in batches. After each, calls `visit(point, row)` for
  /// its points, where `row` is the point's place in the columns.
  template <class Visit>
  void run(int64_t begin, int64_t end, const Visit& visit) {
    for (first_ = begin; first_ < end; first_ += batch) {
      count_ = std::min(batch, end - first_);
      for (const auto& step : steps_) step();
      for (int64_t row = 0; row < count_; ++row) visit(first_ + row, row);
    }
  }

 private:
  static constexpr int64_t batch = 256;

  /// Adds a column whose row `i` is `compute(i)`.
  template <class Compute>
  const Column& add_column(const Compute& compute);
  const Column& add_constant(Scalar value);
  const Column& add_sym(const Sym& sym);
  const Column& add_atom(const Atom& atom);
  const Column& add_operation(const ir::Expr& expr);
  const Column& add_load(const ir::Expr& expr, const std::vector<const Column*>& index);

  const Environment& environment_;
  int64_t inner_points_ = 1;
  int64_t first_ = 0;
  int64_t count_ = 0;
  std::deque<Column> columns_;
  FingerprintMap<const Column*> known_;
  std::vector<std::function<void()>> steps_;
};

}  // namespace pumice::reference
