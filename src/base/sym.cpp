// Sums and products of symbolic integers, and their ranges.
#include "base/sym.h"

#include <algorithm>

#include "base/integers.h"
#include "base/lists.h"
#include "base/sym_atom.h"

namespace pumice {

struct Sym::Body {
  std::vector<Term> terms;  // ordered by their atoms' fingerprints
  Range range;
  bool has_index = false;
  Fingerprint fingerprint;
};

namespace {

using Term = Sym::Term;

/// A product of many sums has exponentially many terms.
constexpr size_t max_multiplied_terms = 1024;

// Ranges saturate: one that is too wide proves nothing, which is safe.
int64_t saturating_add(int64_t a, int64_t b) {
  int64_t sum = 0;
  if (!__builtin_add_overflow(a, b, &sum)) return sum;
  return a < 0 ? INT64_MIN : INT64_MAX;
}

int64_t saturating_mul(int64_t a, int64_t b) {
  int64_t result = 0;
  if (!__builtin_mul_overflow(a, b, &result)) return result;
  return (a < 0) != (b < 0) ? INT64_MIN : INT64_MAX;
}

Range operator+(Range a, Range b) {
  return {saturating_add(a.lo, b.lo), saturating_add(a.hi, b.hi)};
}

Range operator*(Range a, Range b) {
  const auto [lo, hi] = std::minmax({saturating_mul(a.lo, b.lo), saturating_mul(a.lo, b.hi),
                                     saturating_mul(a.hi, b.lo), saturating_mul(a.hi, b.hi)});
  return {lo, hi};
}

Range range_of(const Atom& atom) {
  if (atom.kind == Atom::Kind::size) return atom.range;
  if (atom.kind == Atom::Kind::index) return {0, std::max<int64_t>(atom.extent.range().hi - 1, 0)};
  const Range a = atom.operands[0].range();
  const Range b = atom.operands[1].range();
  const Range divisor = {std::max<int64_t>(b.lo, 1), std::max<int64_t>(b.hi, 1)};
  switch (atom.kind) {
    case Atom::Kind::quotient:
      return {std::min(floor_div(a.lo, divisor.lo), floor_div(a.lo, divisor.hi)),
              std::max(floor_div(a.hi, divisor.lo), floor_div(a.hi, divisor.hi))};
    case Atom::Kind::remainder:
      return {0, a.lo >= 0 ? std::min(a.hi, divisor.hi - 1) : divisor.hi - 1};
    case Atom::Kind::minimum: return {std::min(a.lo, b.lo), std::min(a.hi, b.hi)};
    case Atom::Kind::maximum: return {std::max(a.lo, b.lo), std::max(a.hi, b.hi)};
    default: break;
  }
  Range result = {1, 1};
  for (const Sym& factor : atom.operands) result = result * factor.range();
  return result;
}

Sym scale(const Sym& a, int64_t factor) {
  if (factor == 1) return a;
  std::vector<Term> terms(a.terms().begin(), a.terms().end());
  for (Term& term : terms) term.coefficient = checked_mul(term.coefficient, factor);
  return Sym::sum(std::move(terms), checked_mul(a.constant(), factor));
}

Sym add_plainly(const Sym& a, const Sym& b) {
  std::vector<Term> terms(a.terms().begin(), a.terms().end());
  terms.insert(terms.end(), b.terms().begin(), b.terms().end());
  return Sym::sum(std::move(terms), checked_add(a.constant(), b.constant()));
}

bool holds_terms_of(const Sym& whole, const Sym& part) {
  return std::ranges::all_of(part.terms(), [&](const Term& wanted) {
    return std::ranges::any_of(whole.terms(), [&](const Term& term) {
      return term.coefficient == wanted.coefficient &&
             term.atom->fingerprint == wanted.atom->fingerprint;
    });
  });
}

/// Joins the neighbouring digits of a number that was taken apart:
///   x % c + c * (x / c) = x        x % c + c * (x / c % d) = x % (c * d)
Sym join_digits(const Sym& sum) {
  for (const Term& low : sum.terms()) {
    if (low.atom->kind != Atom::Kind::remainder) continue;
    const Sym& number = low.atom->operands[0];
    const Sym& base = low.atom->operands[1];
    const Sym& rest = low.atom->quotient;
    const Sym weight = scale(base, low.coefficient);
    const auto replace = [&](const Sym& high, const Sym& joined) {
      const Sym digits = add_plainly(Sym::sum({low}, 0), high);
      return add_plainly(sum, -digits) + scale(joined, low.coefficient);
    };
    if (!rest.is_constant() && holds_terms_of(sum, rest * weight)) {
      return replace(rest * weight, number);
    }
    for (const Term& high : sum.terms()) {
      if (high.atom->kind == Atom::Kind::remainder && weight == high.coefficient &&
          high.atom->operands[0] == rest) {
        return replace(Sym::sum({high}, 0), number % (base * high.atom->operands[1]));
      }
    }
  }
  return sum;
}

Sym multiply_terms(const Term& a, const Term& b) {
  Syms factors = concatenated(factors_of(a), factors_of(b));
  std::ranges::sort(factors, {}, &Sym::fingerprint);
  return scale(make_atom({.kind = Atom::Kind::product, .operands = std::move(factors)}),
               checked_mul(a.coefficient, b.coefficient));
}

Sym upper_bound(const Sym& a);

/// A bound in terms of sizes alone.
Sym upper_bound(const Term& term) {
  const Atom& atom = *term.atom;
  if (!atom.has_index) return Sym::sum({term}, 0);
  if (term.coefficient < 0) return checked_mul(term.coefficient, atom.range.lo);
  Sym bound = atom.range.hi;
  if (atom.kind == Atom::Kind::index) {
    bound = atom.extent - 1;
  } else if (atom.kind == Atom::Kind::remainder && !atom.operands[1].has_index()) {
    bound = atom.operands[1] - 1;
  } else if (atom.kind == Atom::Kind::quotient && !atom.operands[1].has_index()) {
    bound = (upper_bound(atom.operands[0]) + 1 + atom.operands[1] - 1) / atom.operands[1] - 1;
  } else if (atom.kind == Atom::Kind::minimum) {
    for (const Sym& operand : atom.operands) bound = operand.has_index() ? bound : operand;
  } else if (atom.kind == Atom::Kind::product &&
             std::ranges::all_of(atom.operands, [](const Sym& s) { return s.range().lo >= 0; })) {
    bound = 1;
    for (const Sym& factor : atom.operands) bound = bound * upper_bound(factor);
  }
  return scale(bound, term.coefficient);
}

Sym upper_bound(const Sym& a) {
  Sym bound = a.constant();
  for (const Term& term : a.terms()) bound = add_plainly(bound, upper_bound(term));
  return bound;
}

bool provably_at_most(const Sym& a, const Sym& b) {
  if (a.range().hi <= b.range().lo) return true;
  return a.range().lo <= b.range().hi && provably_nonnegative(b - a);
}

Sym extreme(Atom::Kind kind, const Sym& a, const Sym& b) {
  const bool is_minimum = kind == Atom::Kind::minimum;
  if (provably_at_most(a, b)) return is_minimum ? a : b;
  if (provably_at_most(b, a)) return is_minimum ? b : a;
  return make_atom(
      {.kind = kind, .operands = a.fingerprint() < b.fingerprint() ? Syms{a, b} : Syms{b, a}});
}

}  // namespace

Sym make_atom(Atom atom) {
  atom.range = range_of(atom);
  if (atom.range.lo == atom.range.hi) return atom.range.lo;
  atom.has_index =
      atom.kind == Atom::Kind::index || std::ranges::any_of(atom.operands, &Sym::has_index);
  atom.fingerprint = Fingerprint::of(atom.kind, atom.name, atom.operands, atom.extent,
                                     atom.range.lo, atom.range.hi);
  return Sym::sum({{std::make_shared<const Atom>(std::move(atom)), 1}}, 0);
}

bool Sym::Term::is_of(const Sym& other) const {
  return other.atom() != nullptr && other.atom()->fingerprint == atom->fingerprint;
}

Sym Sym::size(std::string name, Range range) {
  return make_atom({.kind = Atom::Kind::size, .name = std::move(name), .range = range});
}

Sym Sym::index(std::string name, const Sym& extent) {
  return make_atom({.kind = Atom::Kind::index, .name = std::move(name), .extent = extent});
}

Sym Sym::sum(std::vector<Term> terms, int64_t constant) {
  std::ranges::sort(terms, {}, [](const Term& term) { return term.atom->fingerprint; });
  for (size_t i = 1; i < terms.size(); ++i) {
    if (terms[i].atom->fingerprint != terms[i - 1].atom->fingerprint) continue;
    terms[i].coefficient = checked_add(terms[i].coefficient, terms[i - 1].coefficient);
    terms[i - 1].coefficient = 0;
  }
  std::erase_if(terms, [](const Term& term) { return term.coefficient == 0; });

  Sym result(constant);
  if (terms.empty()) return result;
  Body body{.terms = std::move(terms)};
  for (const auto& [atom, coefficient] : body.terms) {
    body.range = body.range + atom->range * Range{coefficient, coefficient};
    body.has_index |= atom->has_index;
    body.fingerprint.add(atom->fingerprint);
    body.fingerprint.add(coefficient);
  }
  result.body_ = std::make_shared<const Body>(std::move(body));
  return result;
}

std::span<const Term> Sym::terms() const {
  return body_ ? std::span<const Term>(body_->terms) : std::span<const Term>();
}

Sym Sym::with_constant(int64_t constant) const {
  Sym result = *this;
  result.constant_ = constant;
  return result;
}

const Atom* Sym::atom() const {
  const bool is_atom = constant_ == 0 && terms().size() == 1 && terms()[0].coefficient == 1;
  return is_atom ? terms()[0].atom.get() : nullptr;
}

Range Sym::range() const { return (body_ ? body_->range : Range{}) + Range{constant_, constant_}; }

bool Sym::has_index() const { return body_ && body_->has_index; }

Fingerprint Sym::fingerprint() const {
  Fingerprint result = body_ ? body_->fingerprint : Fingerprint();
  result.add(constant_);
  return result;
}

bool Sym::operator==(const Sym& other) const {
  if (constant_ != other.constant_) return false;
  return body_ && other.body_ ? body_->fingerprint == other.body_->fingerprint
                              : body_ == other.body_;
}

Sym operator+(const Sym& a, const Sym& b) {
  if (!a.is_constant() && !b.is_constant()) return join_digits(add_plainly(a, b));
  return (a.is_constant() ? b : a).with_constant(checked_add(a.constant(), b.constant()));
}

Sym operator-(const Sym& a) { return scale(a, -1); }

Sym operator-(const Sym& a, const Sym& b) { return a + -b; }

Sym operator*(const Sym& a, const Sym& b) {
  if (a.is_constant()) return scale(b, a.constant());
  if (b.is_constant()) return scale(a, b.constant());
  Sym result = add_plainly(scale(a, b.constant()), scale(b.with_constant(0), a.constant()));
  require(a.terms().size() * b.terms().size() <= max_multiplied_terms,
          "a size's formula exceeds the limit of {} terms; fix some dimensions",
          max_multiplied_terms);
  for (const Term& x : a.terms()) {
    for (const Term& y : b.terms()) result = add_plainly(result, multiply_terms(x, y));
  }
  return result;
}

Sym min(const Sym& a, const Sym& b) { return extreme(Atom::Kind::minimum, a, b); }

Sym max(const Sym& a, const Sym& b) { return extreme(Atom::Kind::maximum, a, b); }

Sym product(std::span<const Sym> factors) {
  Sym result = 1;
  for (const Sym& factor : factors) result = result * factor;
  return result;
}

bool provably_nonnegative(const Sym& a) {
  if (a.range().lo >= 0) return true;
  return a.range().hi >= 0 && a.has_index() && upper_bound(-a).range().hi <= 0;
}

}  // namespace pumice
