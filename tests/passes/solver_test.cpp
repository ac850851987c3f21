// The solver against brute force, on made-up problems and on those of small models.
#include "passes/layouts/solver.h"

#include <gtest/gtest.h>

#include <algorithm>

#include "base/lists.h"
#include "passes/layouts/costs.h"
#include "passes/passes.h"
#include "support/model.h"
#include "support/targets.h"

namespace pumice::test {
namespace {

using passes::Problem;

int64_t least_by_brute_force(const Problem& problem) {
  std::vector<int> choices(problem.options.size());
  int64_t least = problem.cost(choices);
  for (size_t i = 0; i < choices.size();) {
    if (++choices[i] == problem.options[i]) {
      choices[i++] = 0;
      continue;
    }
    least = std::min(least, problem.cost(choices));
    i = 0;
  }
  return least;
}

void expect_least(const Problem& problem) {
  const passes::Solution solution = solve(problem);
  EXPECT_EQ(solution.guesses, 0);
  EXPECT_EQ(problem.cost(solution.choices), least_by_brute_force(problem));
}

void add_random_term(Problem& problem, const std::vector<int>& variables, Random& random) {
  size_t count = 1;
  for (const int variable : variables) count *= problem.options[variable];
  problem.terms.push_back({variables});
  while (count-- > 0) problem.terms.back().costs.push_back(random.between(0, 100));
}

TEST(Solver, FindsTheLeastCostOfSmallProblems) {
  Random random(1);
  for (int trial = 0; trial < 200; ++trial) {
    const std::vector<int> variables = sequence(0, static_cast<int>(random.between(3, 7)));
    Problem problem = {
        map_each(variables, [&](int) { return static_cast<int>(random.between(1, 4)); })};
    for (int64_t terms = random.between(0, 16); terms > 0; --terms)
      add_random_term(problem, sublist(random.shuffled(variables), 0, random.between(1, 3)),
                      random);
    expect_least(problem);
  }
}

/// Two convolutions whose results meet in a softmax, so that kernels want different axes.
TestModel conflicting_readers(int64_t channels, int64_t axis) {
  TestModel m;
  const auto x = m.op("Conv", {m.input({1, 3, 1, 6}), m.weight({channels, 3, 1, 1})});
  const auto y = m.op("Conv", {x, m.weight({channels, channels, 1, 1})});
  m.output(m.op("Softmax", {m.op("Add", {x, y})}, {{"axis", axis}}));
  m.output(m.op("MatMul", {x, m.input({6, 5})}));
  return m;
}

TEST(Solver, FindsTheLeastCostOfSmallModels) {
  const Target target = nvidia_like();
  for (const StoragePolicy policy : {StoragePolicy::buffer, StoragePolicy::texture}) {
    for (const auto& [channels, axis] : {std::pair(5, 1), std::pair(64, 3)}) {
      ir::Graph graph = conflicting_readers(channels, axis).lowered();
      passes::fuse(graph, target, passes::Fusion::by_cost);
      passes::choose_precision(graph, true);
      passes::prepack_weights(graph, target);
      Problem problem = passes::layout_problem(graph, target, policy).problem;
      EXPECT_GT(std::ranges::count_if(problem.options, [](int count) { return count > 1; }), 2);
      expect_least(problem);
    }
  }
}

/// A chain with skip connections, in which every link also reads variable 0, as layers do a mask.
Problem chain(int length) {
  Random random(2);
  Problem problem = {std::vector(length, 3)};
  for (int link = 3; link < length; ++link) {
    for (const int other : {0, link - 1, link - 2}) add_random_term(problem, {other, link}, random);
  }
  return problem;
}

TEST(Solver, TakesTenTimesTheStepsForTenTimesTheChain) {
  const passes::Solution small = solve(chain(500));
  const passes::Solution large = solve(chain(5000));
  EXPECT_EQ(large.guesses, 0);
  EXPECT_LE(large.steps, 11 * small.steps);
}

TEST(Solver, GuessesWellWhereEverythingTouchesEverything) {
  constexpr int count = 12;
  Problem problem = {std::vector(count, 8)};
  for (int a = 0; a < count; ++a) {
    problem.terms.push_back({{a}, {3, 3, 3, 3, 3, 0, 3, 3}});
    for (int b = 0; b < a; ++b) {
      const auto differ = [](int place) { return int64_t{place / 8 == place % 8 ? 0 : 1}; };
      problem.terms.push_back({{a, b}, map_each(sequence(0, 64), differ)});
    }
  }
  const passes::Solution solution = solve(problem);
  EXPECT_GT(solution.guesses, 0);
  EXPECT_EQ(solution.choices, std::vector(count, 5));
}

}  // namespace
}  // namespace pumice::test
