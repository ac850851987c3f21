// Walks over symbolic integers: listing variables, substituting, evaluating and printing.
#include <algorithm>
#include <set>

#include "base/integers.h"
#include "base/lists.h"
#include "base/sym.h"
#include "base/sym_atom.h"

namespace pumice {
namespace {

using TermTest = std::function<bool(const Sym::Term&)>;

/// Only formulas are noted in `seen`, so that a plain sum of variables allocates nothing.
bool search(const Sym& a, const TermTest& test, std::set<Fingerprint>& seen) {
  return std::ranges::any_of(a.terms(), [&](const Sym::Term& term) {
    if (term.atom->is_variable()) return test(term);
    return seen.insert(term.atom->fingerprint).second &&
           std::ranges::any_of(term.atom->operands,
                               [&](const Sym& operand) { return search(operand, test, seen); });
  });
}

Sym rebuild(Atom::Kind kind, const Syms& operands) {
  switch (kind) {
    case Atom::Kind::quotient: return operands[0] / max(operands[1], 1);
    case Atom::Kind::remainder: return operands[0] % max(operands[1], 1);
    case Atom::Kind::minimum: return min(operands[0], operands[1]);
    case Atom::Kind::maximum: return max(operands[0], operands[1]);
    default: return product(operands);
  }
}

int64_t evaluate(const Atom& atom, const Sizes& sizes) {
  if (atom.is_variable()) {
    const auto found = sizes.find(atom.name);
    invariant(atom.kind == Atom::Kind::size && found != sizes.end(), "{} has no value", atom.name);
    return found->second;
  }
  const auto value = [&](const Sym& operand) { return Sym(evaluate(operand, sizes)); };
  return rebuild(atom.kind, map_each(atom.operands, value)).constant();
}

std::string operand_text(const Sym& a) {
  const bool is_simple = a.is_constant() || (a.atom() != nullptr && a.atom()->is_variable());
  return is_simple ? to_string(a) : "(" + to_string(a) + ")";
}

std::string atom_text(const Atom& atom) {
  switch (atom.kind) {
    case Atom::Kind::product: return join(map_each(atom.operands, operand_text), "*");
    case Atom::Kind::quotient: return join(map_each(atom.operands, operand_text), "/");
    case Atom::Kind::remainder: return join(map_each(atom.operands, operand_text), "%");
    case Atom::Kind::minimum: return "min(" + join(atom.operands) + ")";
    case Atom::Kind::maximum: return "max(" + join(atom.operands) + ")";
    default: return atom.name;
  }
}

}  // namespace

bool any_variable(const Sym& a, const TermTest& test) {
  std::set<Fingerprint> seen;
  return search(a, test, seen);
}

Syms variables_of(const Sym& a) {
  Syms found;
  add_variables(a, found);
  return found;
}

void add_variables(const Sym& a, Syms& variables) {
  any_variable(a, [&](const Sym::Term& term) {
    if (std::ranges::none_of(variables, [&](const Sym& known) { return term.is_of(known); }))
      variables.push_back(a.atom() == term.atom.get() ? a : atom_of(term));
    return false;
  });
}

bool depends_on(const Sym& a, const Sym& variable) {
  return any_variable(a, [&](const Sym::Term& term) { return term.is_of(variable); });
}

int64_t evaluate(const Sym& a, const Sizes& sizes) {
  int64_t value = a.constant();
  for (const auto& [atom, coefficient] : a.terms()) {
    value = checked_add(value, checked_mul(coefficient, evaluate(*atom, sizes)));
  }
  return value;
}

void Substitution::bind(const Sym& variable, const Sym& value) {
  if (!variable.is_constant()) replacements_.insert_or_assign(variable.atom()->fingerprint, value);
}

Sym Substitution::replace(const Sym::Term& term) const {
  const Atom& atom = *term.atom;
  if (const auto found = replacements_.find(atom.fingerprint); found != replacements_.end()) {
    return found->second;
  }
  const Syms operands = map_each(atom.operands, *this);
  Sym result = operands == atom.operands ? atom_of(term) : rebuild(atom.kind, operands);
  replacements_.emplace(atom.fingerprint, result);
  return result;
}

Sym Substitution::operator()(const Sym& a) const {
  Sym result = a.constant();
  for (const Sym::Term& term : a.terms()) result = result + replace(term) * term.coefficient;
  return result;
}

std::string to_string(const Sym& a) {
  if (a.is_constant()) return std::to_string(a.constant());
  // Largest stride first, as a person would write an address.
  std::vector<std::pair<int64_t, std::string>> terms;
  for (const auto& [atom, coefficient] : a.terms()) {
    const bool needs_brackets = coefficient != 1 && !atom->is_variable();
    const std::string text = needs_brackets ? "(" + atom_text(*atom) + ")" : atom_text(*atom);
    terms.emplace_back(-coefficient, text);
  }
  std::ranges::sort(terms);
  std::string text;
  for (const auto& [negated, atom] : terms) {
    if (!text.empty() || negated > 0) text += text.empty() ? "-" : negated > 0 ? " - " : " + ";
    text += std::abs(negated) == 1 ? atom : message("{}*{}", std::abs(negated), atom);
  }
  if (a.constant() > 0) text += " + " + std::to_string(a.constant());
  if (a.constant() < 0) text += " - " + std::to_string(a.constant()).substr(1);
  return text;
}

}  // namespace pumice
