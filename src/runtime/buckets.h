// Groups of input sizes that one Program serves.
#pragma once

#include <span>
#include <vector>

#include "ops/lower.h"

namespace pumice::runtime {

/// Each dynamic size becomes what ops::bucket_of makes of it.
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
