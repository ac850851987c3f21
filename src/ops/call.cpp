#include "ops/call.h"

#include "base/lists.h"

namespace pumice::ops {

const Tensor& Call::input(size_t i) const {
  require(!is_sequence(i), "input {} must be a tensor, not a sequence", i);
  require(has_input(i), "input {} is missing", i);
  return *inputs_[i];  // NOLINT(bugprone-unchecked-optional-access)
}

Tensors Call::inputs() const {
  Tensors all = {input(0)};
  while (all.size() < inputs_.size()) all.push_back(input(all.size()));
  return all;
}

const Tensors& Call::sequence(size_t i) const {
  require(is_sequence(i), "input {} must be a sequence", i);
  return sequences_.at(i);
}

std::string Call::choice(std::string_view name, const std::vector<std::string>& choices) const {
  std::string chosen = get(name, choices[0]);
  require(contains(choices, chosen), "the attribute '{}' is '{}', but must be one of {}", name,
          chosen, join(choices));
  return chosen;
}

Results Results::sequence(Tensors elements) {
  Results results(std::move(elements));
  results.form = Form::sequence;
  return results;
}

Results Results::nothing() {
  Results results(Tensors{});
  results.form = Form::nothing;
  return results;
}

}  // namespace pumice::ops
