#include "passes/fusion/inverse.h"

#include <algorithm>
#include <cstdlib>

#include "base/lists.h"

namespace pumice::passes {
namespace {

/// Adds to `point` what it takes for `digit`, a part of one of `axes`, to have `value`.
void set_digit(const ir::Axes& axes, const Atom& digit, const Sym& value, Syms& point) {
  for (size_t i = 0; i < axes.size(); ++i) {
    const Atom* own = axes[i].index.atom();
    if (own != nullptr && own->fingerprint == digit.fingerprint) point[i] = point[i] + value;
  }
  const bool is_quotient = digit.kind == Atom::Kind::quotient;
  if (!is_quotient && digit.kind != Atom::Kind::remainder) return;
  if (const Atom* whole = digit.operands[0].atom())
    set_digit(axes, *whole, is_quotient ? value * digit.operands[1] : value, point);
}

/// Takes each coordinate of `read` for an offset and a weighted sum of digits. That need not be so.
Syms guess_point(const ir::Axes& axes, const Syms& read, const Syms& element) {
  Syms point(axes.size());
  for (size_t k = 0; k < read.size(); ++k) {
    std::vector<Sym::Term> digits(read[k].terms().begin(), read[k].terms().end());
    std::erase_if(digits, [](const Sym::Term& term) { return !term.atom->has_index; });
    std::ranges::sort(digits, {}, [](const Sym::Term& t) { return -std::abs(t.coefficient); });
    Sym rest = element[k] - (read[k] - Sym::sum(digits, 0));
    for (const auto& [digit, weight] : digits) {
      set_digit(axes, *digit, (weight < 0 ? -rest : rest) / std::abs(weight), point);
      rest = rest % std::abs(weight);
    }
  }
  return point;
}

/// What is left to test of `0 <= index < shape`.
Syms bounds_of(const Syms& index, const Syms& shape) {
  Syms conditions;
  for (size_t k = 0; k < index.size(); ++k)
    conditions = concatenated(std::move(conditions), {index[k], shape[k] - 1 - index[k]});
  std::erase_if(conditions, provably_nonnegative);
  return conditions;
}

}  // namespace

std::optional<Inverse> invert(const ir::Axes& axes, const Syms& read, const Syms& shape,
                              const Syms& element) {
  if (!bounds_of(read, shape).empty() || guess_point(axes, read, read) != indices_of(axes))
    return std::nullopt;
  const Syms point = guess_point(axes, read, element);
  Syms conditions = bounds_of(point, extents_of(axes));
  // A stride, or a fixed coordinate, passes elements by.
  Substitution there;
  for (size_t i = 0; i < axes.size(); ++i) there.bind(axes[i].index, point[i]);
  for (size_t k = 0; k < read.size(); ++k) {
    const Sym miss = there(read[k]) - element[k];
    conditions = concatenated(std::move(conditions), {miss, -miss});
  }
  std::erase_if(conditions, provably_nonnegative);
  return Inverse{point, conditions};
}

}  // namespace pumice::passes
