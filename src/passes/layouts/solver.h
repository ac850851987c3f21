// Choosing an option for each of many variables, at the least sum of costs.
#pragma once

#include <cstdint>
#include <vector>

namespace pumice::passes {

struct Problem {
  /// A cost for each combination of its variables' options, in row-major order.
  struct Term {
    std::vector<int> variables;  ///< Each once.
    std::vector<int64_t> costs;
  };

  std::vector<int> options;  ///< How many each variable has: at least one.
  std::vector<Term> terms;

  int64_t cost(const std::vector<int>& choices) const;
};

struct Solution {
  std::vector<int> choices;
  /// Variables that were too entangled to decide exactly. If none, no other choices cost less.
  int64_t guesses = 0;
  /// Costs that were looked up, as a measure of the time taken.
  int64_t steps = 0;
};

/// Takes time in proportion to the terms.
Solution solve(const Problem& problem);

}  // namespace pumice::passes
