#include "ops/assumptions.h"

#include <algorithm>

namespace pumice::ops {

bool Assumptions::hold_for(const Sizes& sizes, std::span<const Array> inputs) const {
  const auto is_nonnegative = [&](const Sym& a) { return evaluate(a, sizes) >= 0; };
  const auto is_unchanged = [&](const auto& entry) {
    if (inputs.empty()) return false;
    const Array& now = inputs[entry.first];
    const Array& then = entry.second;
    return now.shape() == then.shape() &&
           std::equal(now.data(), now.data() + now.nbytes(), then.data());
  };
  return std::ranges::all_of(nonnegative, is_nonnegative) &&
         std::ranges::all_of(contents, is_unchanged);
}

}  // namespace pumice::ops
