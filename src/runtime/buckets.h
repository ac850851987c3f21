// Groups of input sizes that one Program serves.
#pragma once

#include <span>
#include <vector>

#include "ops/lower.h"

namespace pumice::runtime {

/// Each dynamic size becomes a variable that ranges from above one power of two to the next. So 0,
/// 1 and 2 stay constants, and no variable is ever empty or broadcast.
struct Bucket {
  ops::Example example;
  Syms variables;
  /// Equal for all sizes in the bucket.
  Fingerprint key;
};

/// `shapes` fit the ports. Axes that share a name and a size share a variable. If
/// `exact`, there are no variables at all.
Bucket find_bucket(std::span<const Port> ports, std::span<const Shape> shapes, bool exact);

}  // namespace pumice::runtime
