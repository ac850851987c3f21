#include "runtime/contents.h"

#include <algorithm>

#include "ops/builder.h"

namespace pumice::runtime {

bool Contents::are_at_hand() const {
  return are_known_ && std::ranges::all_of(inputs_, [](const Operand& input) {
           return input.host && input.encoding.is_plain();
         });
}

std::span<const Array> Contents::all() {
  // NOLINTNEXTLINE(bugprone-std-exception-baseclass): a signal, not an error
  if (!are_known_) throw ops::NeedsInputContents();
  for (size_t i = 0; i < inputs_.size(); ++i) fetch(i);
  return arrays_;
}

std::span<const Array> Contents::mentioned_by(const ops::Assumptions& assumptions) {
  if (!are_known_) return {};
  for (const auto& [input, array] : assumptions.contents) fetch(input);
  for (const ops::Assumptions::Binding& binding : assumptions.bindings) fetch(binding.input);
  return arrays_;
}

void Contents::fetch(size_t input) {
  arrays_.resize(inputs_.size());
  is_fetched_.resize(inputs_.size());
  if (!is_fetched_[input]) arrays_[input] = inputs_[input].to_array();
  is_fetched_[input] = true;
}

}  // namespace pumice::runtime
