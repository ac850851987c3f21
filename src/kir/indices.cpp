// Symbolic integers as a kernel's arithmetic: in 32 bits wherever their ranges allow.
#include <algorithm>

#include "base/error.h"
#include "base/lists.h"
#include "base/sym_atom.h"
#include "kir/builder.h"

namespace pumice::kir {
namespace {

bool fits_int32(const Sym& a) { return a.range().fits_int32(); }

/// `x` are its operands, as int32 or as int64.
Value combine(const Atom& atom, const Values& x) {
  switch (atom.kind) {
    case Atom::Kind::minimum: return apply(ScalarOp::min, x);
    case Atom::Kind::maximum: return apply(ScalarOp::max, x);
    case Atom::Kind::product:
      return std::accumulate(x.begin() + 1, x.end(), x[0], std::multiplies());
    default: break;
  }
  // Unsigned division is the cheap one. A negative number is complemented, which rounds it down.
  const DType dtype = x[0].type().dtype;
  const bool is_wide = dtype == DType::i64;
  const Value sign = atom.operands[0].range().lo >= 0 ? x[0].like(0) : x[0] >> (is_wide ? 63 : 31);
  const auto flip = [&](Value a) { return apply(ScalarOp::bit_xor, {a, sign}); };
  const Value dividend = flip(x[0]).cast(is_wide ? DType::u64 : DType::u32);
  const Value divisor = x[1].cast(dividend.type().dtype);
  if (atom.kind == Atom::Kind::quotient) return flip((dividend / divisor).cast(dtype));
  return flip((dividend % divisor).cast(dtype)) + (x[1] & sign);
}

}  // namespace

Value Builder::atom_value(const Atom& atom) {
  invariant(!atom.is_variable(), "{} has no value in this kernel", atom.name);
  if (atom.kind != Atom::Kind::product && !std::ranges::all_of(atom.operands, fits_int32))
    return wide_atom_value(atom).cast(DType::i32);
  return combine(atom, map_each(atom.operands, [&](const Sym& a) { return value(a); }));
}

Value Builder::wide_atom_value(const Atom& atom) {
  return remember(Fingerprint::of(atom.fingerprint, DType::i64), [&] {
    return combine(atom, map_each(atom.operands, [&](const Sym& a) { return wide_value(a); }));
  });
}

Value Builder::wide_value(const Sym& a) {
  const auto integer = [&](int64_t n) { return constant(Scalar::from_integer(n), DType::i64); };
  if (a.is_constant()) return integer(a.constant());
  require<UnsupportedError>(a.range().lo > INT64_MIN && a.range().hi < INT64_MAX,
                            "a tensor is too large: the index {} exceeds 64 bits", a);
  Value sum = integer(a.constant());
  for (const Sym::Term& term : a.terms()) {
    const bool is_narrow = term.atom->is_variable() || term.atom->range.fits_int32();
    const Value atom =
        is_narrow ? value(atom_of(term)).cast(DType::i64) : wide_atom_value(*term.atom);
    sum = sum + atom * integer(term.coefficient);
  }
  return sum;
}

Value Builder::value(const Sym& index) {
  const auto integer = [&](int64_t value) {
    require<UnsupportedError>(value >= INT32_MIN && value <= INT32_MAX,
                              "a tensor is too large: {} exceeds the 32 bits of an index", value);
    return constant(Scalar::from_integer(value), DType::i32);
  };
  if (index.is_constant()) return integer(index.constant());
  if (index.constant() != 0) return value(index.with_constant(0)) + integer(index.constant());
  return remember(Fingerprint::of(index), [&] {
    Values terms = map_each(index.terms(), [&](const Sym::Term& term) {
      const Value atom = remember(term.atom->fingerprint, [&] { return atom_value(*term.atom); });
      return atom * integer(term.coefficient);
    });
    // Oldest first, so that the indices of an unrolled loop share their partial sums.
    std::ranges::sort(terms, {}, &Value::place);
    return std::accumulate(terms.begin() + 1, terms.end(), terms[0]);
  });
}

Value Builder::nonnegative(const Sym& a) {
  if (provably_nonnegative(a)) return boolean(true);
  if (provably_nonnegative(-1 - a)) return boolean(false);
  const Sym tested = sign_test(a);
  const Sym varying = tested.with_constant(0);
  if (!fits_int32(varying) || !fits_int32(-varying) || !fits_int32(-tested.constant()))
    return wide_value(0) <= wide_value(tested);
  if (varying.range().hi <= 0) return value(-varying) <= value(tested.constant());
  return value(-tested.constant()) <= value(varying);
}

}  // namespace pumice::kir
