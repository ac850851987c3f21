// Division and remainder of symbolic integers. The two apply the same rules in the same order, so
// that a number taken apart into digits can be joined again (see join_digits).
#include <algorithm>
#include <numeric>
#include <optional>

#include "base/integers.h"
#include "base/sym.h"
#include "base/sym_atom.h"

namespace pumice {
namespace {

using Term = Sym::Term;

/// A number as `multiple * divisor + rest`.
struct Split {
  Sym multiple;
  Sym rest;
};

Split split_by_constant(const Sym& a, int64_t divisor) {
  std::vector<Term> multiple;
  std::vector<Term> rest;
  for (const Term& term : a.terms()) {
    if (term.coefficient % divisor == 0) {
      multiple.push_back({term.atom, term.coefficient / divisor});
    } else {
      rest.push_back(term);
    }
  }
  return {Sym::sum(std::move(multiple), floor_div(a.constant(), divisor)),
          Sym::sum(std::move(rest), floor_mod(a.constant(), divisor))};
}

std::optional<Sym> divide_exactly(const Term& term, const Term& divisor) {
  if (term.coefficient % divisor.coefficient != 0) return std::nullopt;
  Syms factors = factors_of(term);
  for (const Sym& factor : factors_of(divisor)) {
    const auto found = std::ranges::find(factors, factor);
    if (found == factors.end()) return std::nullopt;
    factors.erase(found);
  }
  return product(factors) * (term.coefficient / divisor.coefficient);
}

bool is_below(const Sym& a, const Sym& limit) {
  return provably_nonnegative(a) && provably_nonnegative(limit - 1 - a);
}

/// One step of long division, by the divisor's term of highest degree.
Split split(const Sym& a, const Sym& divisor) {
  if (divisor.is_constant()) return split_by_constant(a, divisor.constant());
  const Term& lead = *std::ranges::max_element(
      divisor.terms(), {}, [](const Term& term) { return factors_of(term).size(); });
  Sym multiple = 0;
  for (const Term& term : a.terms()) multiple = multiple + divide_exactly(term, lead).value_or(0);
  const Sym rest = a - multiple * divisor;
  const bool is_monomial = divisor.terms().size() == 1 && divisor.constant() == 0;
  return is_monomial || is_below(rest, divisor) ? Split{multiple, rest} : Split{0, a};
}

int64_t content_of(const Sym& a) {
  int64_t content = a.constant();
  for (const Term& term : a.terms()) content = std::gcd(content, term.coefficient);
  return content;
}

/// A number as `high * unit + low`, where `0 <= low < unit`.
struct Digits {
  int64_t unit;
  Sym high;
  Sym low;
};

/// Finds the largest unit that divides `multiple` and leaves a part of `a` that cannot carry.
std::optional<Digits> find_digits(const Sym& a, int64_t multiple) {
  std::vector<Term> terms(a.terms().begin(), a.terms().end());
  std::ranges::sort(terms, std::greater(), [](const Term& t) { return std::abs(t.coefficient); });
  int64_t unit = multiple;
  for (const Term& term : terms) {
    unit = std::gcd(unit, term.coefficient);
    if (unit <= 1) break;
    const auto [high, low] = split_by_constant(a, unit);
    const int64_t carry = floor_div(low.range().lo, unit);
    if (carry == floor_div(low.range().hi, unit)) {
      return Digits{unit, high + carry, low - carry * unit};
    }
  }
  return std::nullopt;
}

/// `a / divisor`, if that is the same for all values of `a`.
std::optional<int64_t> fixed_quotient(const Sym& a, const Sym& divisor) {
  if (!divisor.is_constant())
    return is_below(a, divisor) ? std::optional<int64_t>(0) : std::nullopt;
  const int64_t lowest = floor_div(a.range().lo, divisor.constant());
  if (lowest == floor_div(a.range().hi, divisor.constant())) return lowest;
  return std::nullopt;
}

/// If `a` is `x % (divisor * n)`: n.
std::optional<Sym> nested_modulus(const Sym& a, const Sym& divisor) {
  if (a.atom() == nullptr || a.atom()->kind != Atom::Kind::remainder) return std::nullopt;
  const Split modulus = split(a.atom()->operands[1], divisor);
  return modulus.rest == 0 ? std::optional(modulus.multiple) : std::nullopt;
}

Sym divide_rest(const Sym& a, const Sym& divisor) {
  if (const auto quotient = fixed_quotient(a, divisor)) return *quotient;
  if (const auto digits = find_digits(a, content_of(divisor))) {
    return digits->high / (divisor / digits->unit);
  }
  if (const auto modulus = nested_modulus(a, divisor)) {
    return a.atom()->operands[0] / divisor % *modulus;
  }
  const Sym varying = a.with_constant(0);
  if (varying.atom() != nullptr && varying.atom()->kind == Atom::Kind::quotient) {
    const Syms& inner = varying.atom()->operands;
    return (inner[0] + inner[1] * a.constant()) / (inner[1] * divisor);
  }
  return make_atom({.kind = Atom::Kind::quotient, .operands = {a, divisor}});
}

void require_positive(const Sym& divisor) {
  invariant(divisor.range().hi > 0, "symbolic division by {}", divisor);
}

}  // namespace

Sym operator/(const Sym& a, const Sym& b) {
  if (b == 1) return a;
  require_positive(b);
  const auto [multiple, rest] = split(a, b);
  return multiple + divide_rest(rest, b);
}

Sym operator%(const Sym& a, const Sym& b) {
  if (b == 1) return 0;
  require_positive(b);
  const Sym rest = split(a, b).rest;
  if (const auto quotient = fixed_quotient(rest, b)) return rest - b * *quotient;
  if (const auto digits = find_digits(rest, content_of(b))) {
    return digits->high % (b / digits->unit) * digits->unit + digits->low;
  }
  if (nested_modulus(rest, b)) return rest.atom()->operands[0] % b;
  return make_atom(
      {.kind = Atom::Kind::remainder, .operands = {rest, b}, .quotient = divide_rest(rest, b)});
}

Sym sign_test(const Sym& a) {
  const auto digits = find_digits(a, 0);
  return digits ? digits->high : a;
}

Sym flatten(std::span<const Sym> index, std::span<const Sym> shape) {
  Sym position = 0;
  for (size_t axis = 0; axis < shape.size(); ++axis)
    position = position * shape[axis] + index[axis];
  return position;
}

Syms unflatten(Sym position, std::span<const Sym> shape) {
  Syms index(shape.size());
  for (size_t axis = shape.size(); axis-- > 1;) {
    index[axis] = position % shape[axis];
    position = position / shape[axis];
  }
  if (!index.empty()) index[0] = position;
  return index;
}

}  // namespace pumice
