// Symbolic integers: tensor sizes, index maps, and kernels' address arithmetic.
//
// A Sym is always in a simplified form, `constant + sum of coefficient * atom`, and knows its
// range. That is what lets a reshape cancel its inverse, a bounds check vanish, and eight
// neighbouring loads turn out to be one aligned vector.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "base/fingerprint.h"

namespace pumice {

/// The integers from `lo` to `hi`, both included.
struct Range {
  int64_t lo = 0;
  int64_t hi = 0;

  bool fits_int32() const { return lo >= INT32_MIN && hi <= INT32_MAX; }
};

struct Atom;

/// The values of size variables, by name.
using Sizes = std::map<std::string, int64_t>;

class Sym {
 public:
  struct Term {
    std::shared_ptr<const Atom> atom;
    int64_t coefficient;

    /// Whether it is a multiple of `other`, which is one atom.
    bool is_of(const Sym& other) const;
  };

  Sym(int64_t value = 0) : constant_(value) {}  // NOLINT(google-explicit-constructor)

  /// A size that is known only at run time. A range of one value gives that value.
  static Sym size(std::string name, Range range);
  /// A variable that runs from 0 to `extent - 1`. An extent of 1 gives 0.
  static Sym index(std::string name, const Sym& extent);
  /// `constant + terms`, with like terms gathered.
  static Sym sum(std::vector<Term> terms, int64_t constant);

  bool is_constant() const { return body_ == nullptr; }
  /// The constant term: the value, if is_constant().
  int64_t constant() const { return constant_; }
  std::span<const Term> terms() const;
  /// This with another constant term.
  Sym with_constant(int64_t constant) const;
  /// The atom, if this is one atom and nothing else.
  const Atom* atom() const;

  Range range() const;
  /// Whether any index variable occurs, as opposed to sizes alone.
  bool has_index() const;
  Fingerprint fingerprint() const;

  /// Whether the two have the same form, which implies the same value.
  bool operator==(const Sym& other) const;

 private:
  struct Body;
  int64_t constant_;
  std::shared_ptr<const Body> body_;
};

/// What a Sym is a weighted sum of.
struct Atom {
  enum class Kind : uint8_t { size, index, product, quotient, remainder, minimum, maximum };

  Kind kind;
  std::string name;           ///< Of a variable.
  std::vector<Sym> operands;  ///< None for a variable.
  Sym extent;                 ///< Of an index.
  Sym quotient;               ///< Of a remainder: the other half of the same division.
  Range range;
  bool has_index = false;
  Fingerprint fingerprint;

  bool is_variable() const { return kind == Kind::size || kind == Kind::index; }
};

using Syms = std::vector<Sym>;

Sym operator+(const Sym& a, const Sym& b);
Sym operator-(const Sym& a, const Sym& b);
Sym operator-(const Sym& a);
Sym operator*(const Sym& a, const Sym& b);
/// Rounds down. The divisor must be positive.
Sym operator/(const Sym& a, const Sym& b);
/// From 0 to `b - 1`. The divisor must be positive.
Sym operator%(const Sym& a, const Sym& b);
Sym min(const Sym& a, const Sym& b);
Sym max(const Sym& a, const Sym& b);
Sym product(std::span<const Sym> factors);

/// Whether `a >= 0` can be proved.
bool provably_nonnegative(const Sym& a);
/// The simplest form that is nonnegative exactly when `a` is. Tests that differ only within an
/// aligned vector, such as 8i + 0 < 64 and 8i + 7 < 64, get the same form.
Sym sign_test(const Sym& a);

/// Row-major position of `index` in `shape`, and the inverse.
Sym flatten(std::span<const Sym> index, std::span<const Sym> shape);
Syms unflatten(Sym position, std::span<const Sym> shape);

/// Whether `test` holds for the term of any variable in `a`. It may be asked twice about one.
bool any_variable(const Sym& a, const std::function<bool(const Sym::Term&)>& test);
/// The variables in `a`, sizes included, each once.
Syms variables_of(const Sym& a);
/// Appends those that `variables` lacks.
void add_variables(const Sym& a, Syms& variables);
bool depends_on(const Sym& a, const Sym& variable);

/// The value when the sizes are as given. There must be no index variable.
int64_t evaluate(const Sym& a, const Sizes& sizes);

/// Replaces variables, all at once, and simplifies.
class Substitution {
 public:
  /// A constant `variable`, as an axis of extent 1 has, is ignored.
  void bind(const Sym& variable, const Sym& value);
  Sym operator()(const Sym& a) const;

 private:
  Sym replace(const Sym::Term& term) const;

  mutable FingerprintMap<Sym> replacements_;  // the bindings, and atoms already rewritten
};

std::string to_string(const Sym& a);

}  // namespace pumice
