// The instructions that a contraction spends beside its multiplications.
#pragma once

#include "kernels/task.h"

namespace pumice::kernels {

/// Per element. An operand that is whole vectors as they lie in memory costs 0.
struct Work {
  int64_t lhs;
  int64_t rhs;
  int64_t epilogue;
};

Work work_of(const Task& task);
/// The same before layouts are chosen, supposing that they will suit the node.
Work ideal_work(const ir::Node& node);

}  // namespace pumice::kernels
