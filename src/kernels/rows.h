// Chains of reductions over rows. A team of threads takes each row. Short rows are unrolled, so
// that each element is loaded once and stays in a register for the whole chain.
#pragma once

#include "base/integers.h"
#include "kernels/access.h"
#include "kernels/writer.h"

namespace pumice::kernels {

struct RowPlan {
  Traversal rows;
  Traversal along;
  int64_t rows_per_thread = 1;  ///< More than one where neighbouring rows are neighbours in memory.
  int64_t width = 1;            ///< Consecutive elements of a row that a thread takes at once.
  int64_t team = 1;             ///< Threads per row: a power of two.
  int64_t threads = 1;
  int64_t lanes = 0;          ///< The threads that can shuffle with each other.
  int64_t max_unrolled = 96;  ///< Elements that a thread visits without a loop.

  int64_t rows_per_group() const { return threads / team * rows_per_thread; }
  int64_t steps() const { return ceil_div(along.size(), team * width); }
};

/// `axes` with that of `run` innermost, if it is among them.
Traversal traverse(const ir::Axes& axes, const std::optional<Run>& run, bool keeps_pack);

/// Has the workgroup reduce and store `plan.rows_per_group()` rows of `node`.
void reduce_rows(Writer& k, const ir::Node& node, const RowPlan& plan, const Sym& first_row);

}  // namespace pumice::kernels
