// Variable elimination. All terms of one variable become one term of its neighbours, which holds
// the best that the variable can do for each of their combinations. A model is nearly a chain, so
// there is almost always a variable with few neighbours.
#include "passes/layouts/solver.h"

#include <algorithm>
#include <limits>
#include <set>

#include "base/lists.h"

namespace pumice::passes {
namespace {

using Term = Problem::Term;

/// The most combinations that are tried for one variable and its neighbours.
constexpr int64_t max_combinations = int64_t{1} << 15;
constexpr int64_t no_cost = std::numeric_limits<int64_t>::max();

int64_t cost_at(const Term& term, const std::vector<int>& options,
                const std::vector<int>& choices) {
  int64_t place = 0;
  for (const int variable : term.variables) place = place * options[variable] + choices[variable];
  return term.costs[place];
}

class Solver {
 public:
  explicit Solver(const Problem& problem)
      : options_(problem.options),
        terms_of_(options_.size()),
        neighbours_(options_.size()),
        priorities_(options_.size()) {
    solution_.choices.resize(options_.size());
    for (Term term : problem.terms) {
      std::erase_if(term.variables, [&](int variable) { return options_[variable] == 1; });
      add(std::move(term));
    }
    for (int variable = 0; variable < std::ssize(options_); ++variable) {
      if (!terms_of_[variable].empty()) reconsider(variable);
    }
  }

  Solution run() && {
    while (!waiting_.empty()) {
      const auto [combinations, variable] = *waiting_.begin();
      if (combinations <= max_combinations) {
        eliminate(variable);
      } else {
        guess(*std::ranges::max_element(neighbours_[variable], {},
                                        [&](int other) { return neighbours_[other].size(); }));
      }
    }
    for (auto step = eliminated_.rbegin(); step != eliminated_.rend(); ++step)
      choose_best(step->first, step->second);
    return std::move(solution_);
  }

 private:
  void add(Term term) {
    for (const int variable : term.variables) {
      terms_of_[variable].insert(terms_.size());
      neighbours_[variable].insert(term.variables.begin(), term.variables.end());
      neighbours_[variable].erase(variable);
    }
    terms_.push_back(std::move(term));
  }

  void reconsider(int variable) {
    waiting_.erase({priorities_[variable], variable});
    int64_t combinations = options_[variable];
    for (const int other : neighbours_[variable]) {
      if (combinations > max_combinations) break;
      combinations *= options_[other];
    }
    priorities_[variable] = neighbours_[variable].empty() ? 1 : combinations;
    waiting_.emplace(priorities_[variable], variable);
  }

  /// Takes a variable and its terms out of the problem, and returns those.
  std::vector<Term> remove(int variable) {
    waiting_.erase({priorities_[variable], variable});
    for (const int other : neighbours_[variable]) neighbours_[other].erase(variable);
    return map_each(std::exchange(terms_of_[variable], {}), [&](size_t number) {
      for (const int other : terms_[number].variables) terms_of_[other].erase(number);
      return std::move(terms_[number]);
    });
  }

  /// The term of `variables` whose costs `cost` finds from the current choices.
  template <class Cost>
  Term tabulate(std::vector<int> variables, const Cost& cost) {
    Term term = {std::move(variables)};
    for (const int variable : term.variables) solution_.choices[variable] = 0;
    for (bool is_done = false; !is_done;) {
      term.costs.push_back(cost());
      is_done = std::all_of(term.variables.rbegin(), term.variables.rend(), [&](int variable) {
        int& choice = solution_.choices[variable];
        choice = (choice + 1) % options_[variable];
        return choice == 0;
      });
    }
    return term;
  }

  /// Given the other variables' choices. The first option wins a tie. Returns its cost.
  int64_t choose_best(int variable, const std::vector<Term>& terms) {
    std::pair<int64_t, int> best = {no_cost, 0};
    int& choice = solution_.choices[variable];
    for (choice = 0; choice < options_[variable]; ++choice) {
      int64_t cost = 0;
      for (const Term& term : terms) cost += cost_at(term, options_, solution_.choices);
      if (cost < best.first) best = {cost, choice};
    }
    solution_.steps += options_[variable] * std::ssize(terms);
    choice = best.second;
    return best.first;
  }

  void eliminate(int variable) {
    std::vector<Term> terms = remove(variable);
    const std::vector<int> others(neighbours_[variable].begin(), neighbours_[variable].end());
    add(tabulate(others, [&] { return choose_best(variable, terms); }));
    for (const int other : others) reconsider(other);
    eliminated_.emplace_back(variable, std::move(terms));
  }

  /// For each option of `variable`, the least that `term` can cost.
  Term at_best(const Term& term, int variable) {
    Term least = {{variable}, std::vector(options_[variable], no_cost)};
    tabulate(term.variables, [&] {
      int64_t& cost = least.costs[solution_.choices[variable]];
      return cost = std::min(cost, cost_at(term, options_, solution_.choices));
    });
    solution_.steps += std::ssize(term.costs);
    return least;
  }

  /// Decides a variable as if each of its neighbours could follow it.
  void guess(int variable) {
    const std::vector<Term> terms = remove(variable);
    choose_best(variable,
                map_each(terms, [&](const Term& term) { return at_best(term, variable); }));
    for (const Term& term : terms) {
      std::vector<int> others = term.variables;
      std::erase(others, variable);
      add(tabulate(others, [&] { return cost_at(term, options_, solution_.choices); }));
    }
    for (const int other : neighbours_[variable]) reconsider(other);
    ++solution_.guesses;
  }

  const std::vector<int>& options_;
  std::vector<Term> terms_;
  std::vector<std::set<size_t>> terms_of_;
  std::vector<std::set<int>> neighbours_;
  std::vector<int64_t> priorities_;  // the combinations that eliminating a variable takes
  std::set<std::pair<int64_t, int>> waiting_;
  std::vector<std::pair<int, std::vector<Term>>> eliminated_;
  Solution solution_;
};

}  // namespace

int64_t Problem::cost(const std::vector<int>& choices) const {
  int64_t total = 0;
  for (const Term& term : terms) total += cost_at(term, options, choices);
  return total;
}

Solution solve(const Problem& problem) { return Solver(problem).run(); }

}  // namespace pumice::passes
