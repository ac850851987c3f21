// What lowering took for granted about the inputs.
//
// A model is lowered for a range of sizes, with one real set of inputs as the example. Whatever
// cannot be proved for the whole range is decided by the example and noted here. The result serves
// any later run for which the notes still hold.
#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "base/sym.h"
#include "pumice/array.h"

namespace pumice::ops {

struct Assumptions {
  /// An element of an input that was used as a size.
  struct Binding {
    size_t input;
    int64_t element;
    Sym size;  ///< A variable that takes its value, or the constant that it must equal.
  };

  Syms nonnegative;
  /// Inputs, by position, whose contents decided an axis, a branch or the like.
  std::map<size_t, Array> contents;
  std::vector<Binding> bindings;

  /// With no `inputs`, nothing holds that depends on them.
  bool hold_for(const Sizes& sizes, std::span<const Array> inputs) const;
  /// `sizes`, and the values of the bindings' variables.
  Sizes bind(Sizes sizes, std::span<const Array> inputs) const;
};

/// What stands for `size` in a lowering: a variable that ranges from above one power of two to the
/// next. So 0, 1 and 2 stay constants, and no variable is ever empty or broadcast. So do numbers
/// that cannot be sizes.
Sym bucket_of(const std::string& name, int64_t size);

/// The same under a name that none of `variables` has. A variable is added to them and to `sizes`.
Sym add_size(int64_t size, Syms& variables, Sizes& sizes);

}  // namespace pumice::ops
