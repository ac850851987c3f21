// Making atoms: shared by the sources that implement Sym.
#pragma once

#include "base/sym.h"

namespace pumice {

/// Fills in the derived fields of `atom` and returns it as a Sym. Simplifies nothing, except that
/// a range of one value gives that value.
Sym make_atom(Atom atom);

/// The atom of a term, without its coefficient.
inline Sym atom_of(const Sym::Term& term) { return Sym::sum({{term.atom, 1}}, 0); }

/// The atoms that a term multiplies.
inline Syms factors_of(const Sym::Term& term) {
  return term.atom->kind == Atom::Kind::product ? term.atom->operands : Syms{atom_of(term)};
}

}  // namespace pumice
