#include "ops/call.h"

#include "base/lists.h"

namespace pumice::ops {

const Tensor& Call::input(size_t i) const {
  require(has_input(i), "input {} is missing", i);
  return *inputs_[i];  // NOLINT(bugprone-unchecked-optional-access)
}

Tensors Call::inputs() const {
  Tensors all = {input(0)};
  while (all.size() < inputs_.size()) all.push_back(input(all.size()));
  return all;
}

std::string Call::choice(std::string_view name, const std::vector<std::string>& choices) const {
  std::string chosen = get(name, choices[0]);
  require(contains(choices, chosen), "the attribute '{}' is '{}', but must be one of {}", name,
          chosen, join(choices));
  return chosen;
}

}  // namespace pumice::ops
