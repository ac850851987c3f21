#include "ops/assumptions.h"

#include <algorithm>

#include "base/integers.h"
#include "base/lists.h"
#include "base/scalar.h"

namespace pumice::ops {
namespace {

/// Kernels hold sizes in 32 bits.
constexpr int64_t max_variable = int64_t{1} << 30U;

}  // namespace

bool Assumptions::hold_for(const Sizes& sizes, std::span<const Array> inputs) const {
  if (inputs.empty() && !(contents.empty() && bindings.empty())) return false;
  const auto is_in_range = [&](const Binding& binding) {
    const Array& input = inputs[binding.input];
    if (binding.element >= input.size()) return false;
    const int64_t value = read_element(input, binding.element).integer();
    return binding.size.range().lo <= value && value <= binding.size.range().hi;
  };
  const auto is_unchanged = [&](const auto& entry) {
    const Array& now = inputs[entry.first];
    const Array& then = entry.second;
    return now.shape() == then.shape() &&
           std::equal(now.data(), now.data() + now.nbytes(), then.data());
  };
  if (!std::ranges::all_of(bindings, is_in_range) || !std::ranges::all_of(contents, is_unchanged)) {
    return false;
  }
  const auto are_nonnegative = [&](const Sizes& values) {
    return std::ranges::all_of(nonnegative, [&](const Sym& a) { return evaluate(a, values) >= 0; });
  };
  return bindings.empty() ? are_nonnegative(sizes) : are_nonnegative(bind(sizes, inputs));
}

Sizes Assumptions::bind(Sizes sizes, std::span<const Array> inputs) const {
  for (const auto& [input, element, size] : bindings) {
    if (size.is_constant()) continue;
    sizes[size.atom()->name] = read_element(inputs[input], element).integer();
  }
  return sizes;
}

Sym bucket_of(const std::string& name, int64_t size) {
  if (size <= 2 || size > max_variable) return size;
  const int64_t top = ceil_power_of_two(size);
  return Sym::size(name, {top / 2 + 1, top});
}

Sym add_size(int64_t size, Syms& variables, Sizes& sizes) {
  // Always the first free name, so that each trip of a loop comes to the same ones.
  const auto taken = map_each(variables, [](const Sym& variable) { return variable.atom()->name; });
  std::string name = "#0";
  for (int number = 1; contains(taken, name); ++number) name = message("#{}", number);
  Sym result = bucket_of(name, size);
  if (result.is_constant()) return result;
  variables.push_back(result);
  sizes[name] = size;
  return result;
}

}  // namespace pumice::ops
