// What lowering took for granted about the inputs.
//
// A model is lowered for a range of sizes, with one real set of inputs as the example. Whatever
// cannot be proved for the whole range is decided by the example and noted here. The result serves
// any later run for which the notes still hold.
#pragma once

#include <map>
#include <span>
#include <vector>

#include "base/sym.h"
#include "pumice/array.h"

namespace pumice::ops {

struct Assumptions {
  Syms nonnegative;
  /// Inputs, by position, whose contents decided a shape or an axis.
  std::map<size_t, Array> contents;

  bool hold_for(const Sizes& sizes, std::span<const Array> inputs) const;
};

}  // namespace pumice::ops
