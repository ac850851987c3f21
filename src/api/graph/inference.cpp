#include "api/graph/inference.h"

#include <algorithm>

#include "api/graph/examples.h"
#include "base/lists.h"
#include "ops/script.h"
#include "ops/symbolic.h"

namespace pumice::drafting {
namespace {

/// Begins the name of an unknown size.
constexpr char unknown_mark = '?';
/// No operator suspends so often.
constexpr int max_suspensions = 64;

Sym variable(std::string name) { return Sym::size(std::move(name), {2, 1024}); }

/// `attempt` at the first sizes that it accepts. If there are none, throws its first error.
template <class Attempt>
auto at_some_sizes(const ops::Point& point, const Sizes& preferred, const Attempt& attempt) {
  const Sizes likeliest = likeliest_sizes(point, preferred);
  try {
    return attempt(likeliest);
  } catch (const ModelError& first) {
    bool sizes_matter = false;
    for (const Sizes& sizes : other_sizes(point, likeliest)) {
      try {
        return attempt(sizes);
      } catch (const Error& other) {
        sizes_matter |= std::string_view(other.what()) != first.what();
      }
    }
    if (!sizes_matter) throw;
    const auto tried = map_each(
        likeliest, [](const auto& entry) { return message("{} = {}", entry.first, entry.second); });
    rethrow_with_context(message("at no sizes that were tried, such as {}", join(tried)));
  }
}

/// Made-up elements, for an operator that reads sizes or axes from data.
struct Guess {
  int64_t first;
  int64_t second;
  int64_t step = 0;

  Array array(const ops::Carried& tensor, const Sizes& sizes) const {
    // Only a short list is read as sizes. The rest stays zeros, which cost no memory.
    constexpr int64_t most = 64;
    Array result(tensor.dtype, ir::evaluate_shape(tensor.shape, sizes));
    for (int64_t i = 0; i < std::min(result.size(), most); ++i) {
      write_element(result, i,
                    ops::to_scalar(i == 0 ? first : second + (i - 1) * step, tensor.dtype));
    }
    return result;
  }
};

/// Counts, axes from either end, a shape to infer, and a split that gives all to the first part.
std::vector<Guess> guesses_for(const ops::Point& point, const Sizes& sizes) {
  std::vector<Guess> guesses = {{1, 1}, {0, 1, 1}, {-1, -2, -1}, {-1, 1}};
  for (const ops::Carried& tensor : point.values.at(0).tensors) {
    for (const Sym& extent : tensor.shape) guesses.push_back({evaluate(extent, sizes), 0});
  }
  return guesses;
}

/// One lowering of one operator.
struct Trial {
  Sizes sizes;
  std::vector<Known> results;
  /// It decided something by the sizes. It made up data, so its results' sizes mean nothing.
  bool has_assumed = false;
  bool has_guessed = false;
};

std::vector<Known> outputs_at(const ops::Point& end, const ops::Script& script) {
  return map_each(script.outputs, [&](const Port& port) {
    return Known{*std::ranges::find(end.values, port.name, &ops::Point::Value::name)};
  });
}

std::vector<Known> results_with(const Guess& guess, const ops::Script& script, ops::Point point,
                                const Sizes& sizes) {
  for (int i = 0; point.position == 0; ++i) {
    invariant(i < max_suspensions, "an operator keeps suspending");
    std::vector<Array> data;
    for (const ops::Point::Value& value : point.values) {
      for (const ops::Carried& tensor : value.tensors) {
        if (tensor.kind == ops::Carried::Kind::data) data.push_back(guess.array(tensor, sizes));
      }
    }
    point = *ops::lower_alone(script, point, {{}, sizes, data, true}).next;
  }
  return outputs_at(point, script);
}

std::vector<Known> guessed_results(const ops::Script& script, const ops::Point& point,
                                   const Sizes& sizes) {
  const std::vector<Guess> guesses = guesses_for(point, sizes);
  for (size_t i = 0;; ++i) {
    try {
      return results_with(guesses[i % guesses.size()], script, point, sizes);
    } catch (const Error&) {
      // The first guess comes round again, for its error is the easiest to read.
      if (i < guesses.size()) continue;
      rethrow_with_context("with made-up elements for the inputs that are not constants");
    }
  }
}

std::optional<ops::Lowered> without_contents(const std::function<ops::Lowered()>& lower) {
  try {
    return lower();
  } catch (const ops::NeedsInputContents&) {
    return std::nullopt;
  }
}

Trial try_at(const ops::Script& script, const ops::Point& operands, const Sizes& sizes) {
  const ops::Point point = at_sizes(operands, sizes);
  const auto lowered = without_contents([&] {
    return ops::lower_alone(script, point, {{}, sizes});
  });
  if (!lowered || lowered->next->position == 0) {
    return {sizes, guessed_results(script, point, sizes), true, true};
  }
  return {sizes, outputs_at(*lowered->next, script), !lowered->assumptions.nonnegative.empty()};
}

ops::Point point_of(const std::vector<Known>& inputs) {
  ops::Point point;
  for (const Known& input : inputs) {
    const auto same = std::ranges::find(point.values, input.name, &ops::Point::Value::name);
    if (!input.name.empty() && same == point.values.end()) point.values.push_back(input);
  }
  return point;
}

ops::Script script_of(const ops::Operation& operation) {
  const auto ports =
      map_each(operation.outputs, [](const std::string& name) { return Port{name}; });
  return ops::write_script({.outputs = ports, .operations = {operation}});
}

}  // namespace

Sym Inference::unknown() { return variable(unknown_mark + std::to_string(unknowns_++)); }

std::vector<Known> Inference::results_of(const ops::Operation& operation,
                                         const std::vector<Known>& inputs) {
  const ops::Script script = script_of(operation);
  const ops::Point point = point_of(inputs);
  Trial trial = at_some_sizes(point, sizes_,
                              [&](const Sizes& sizes) { return try_at(script, point, sizes); });
  const bool has_lost_a_variable =
      std::erase_if(trial.sizes, [](const auto& entry) { return entry.second == 1; }) > 0;
  for (const auto& [name, size] : trial.sizes) sizes_[name] = size;
  if (trial.has_guessed || has_lost_a_variable) {
    forget_sizes(trial.results);
  } else if (trial.has_assumed) {
    for (const Sizes& sizes : extreme_sizes(point)) {
      try {
        keep_what_holds_at(sizes, try_at(script, point, sizes).results, trial.results);
      } catch (const Error&) {
        continue;  // sizes that no run can have
      }
    }
  }
  return trial.results;
}

void Inference::forget_sizes(std::vector<Known>& results) {
  for (Known& result : results) {
    result = result.as_data();
    for (ops::Carried& tensor : result.tensors) {
      for (Sym& extent : tensor.shape) extent = unknown();
    }
  }
}

/// The first ten of a sequence are ten for the example, but not for all.
void Inference::keep_what_holds_at(const Sizes& sizes, const std::vector<Known>& seen,
                                   std::vector<Known>& results) {
  const auto agree = [&](const Sym& a, const Sym& b) {
    const auto is_given = [&](const Sym& each) { return sizes.contains(each.atom()->name); };
    return std::ranges::all_of(concatenated(variables_of(a), variables_of(b)), is_given) &&
           evaluate(a, sizes) == evaluate(b, sizes);
  };
  for (size_t i = 0; i < results.size(); ++i) {
    results[i] = results[i].as_data();
    for (size_t k = 0; k < std::min(results[i].tensors.size(), seen[i].tensors.size()); ++k) {
      Syms& shape = results[i].tensors[k].shape;
      const Syms& other = seen[i].tensors[k].shape;
      for (size_t axis = 0; axis < shape.size(); ++axis) {
        if (other.size() != shape.size() || !agree(shape[axis], other[axis]))
          shape[axis] = unknown();
      }
    }
  }
}

std::optional<ops::Lowered> Inference::lower(const ops::Model& model) const {
  if (std::ranges::any_of(model.inputs, [](const Port& port) { return !port.shape; })) return {};
  const std::vector<Syms> shapes = map_each(model.inputs, shape_of);
  const ops::Script script = ops::write_script(model);
  const ops::Point start = ops::starting_point(model.inputs, shapes);
  return at_some_sizes(start, sizes_, [&](const Sizes& sizes) {
    return without_contents([&] {
      return ops::lower(script, in_buckets(start, sizes), {{}, sizes}, {});
    });
  });
}

Syms shape_of(const Port& input) {
  Syms shape;
  for (const auto& [size, name] : *input.shape) {
    require<InputError>(size.value_or(0) >= 0,
                        "input '{}' has a size of {}; give a name to one that varies", input.name,
                        size.value_or(0));
    const std::string own = unknown_mark + message("{}.{}", input.name, shape.size());
    shape.push_back(size ? Sym(*size) : variable(name.empty() ? own : name));
  }
  return shape;
}

Dimension dimension_of(const Sym& extent) {
  if (extent.is_constant()) return {extent.constant()};
  const std::string formula = to_string(extent);
  return {std::nullopt, contains(formula, unknown_mark) ? "" : formula};
}

}  // namespace pumice::drafting
