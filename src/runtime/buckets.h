// Groups of input sizes that one Program serves.
#pragma once

#include <span>
#include <vector>

#include "ops/lower.h"
#include "runtime/call.h"

namespace pumice::runtime {

/// Each dynamic size becomes what ops::bucket_of makes of it.
struct Bucket {
  ops::Example example;
  /// Equal for all sizes in the bucket.
  Fingerprint key;
};

/// State of up to this length shares one bucket. It passes through every length, and short ones
/// take too little time to be worth a Program each.
constexpr int64_t short_state = 512;

/// `shapes` fit the ports. Axes that share a name and a size share a variable. One that is as long
/// as the state and something more, as a mask is, becomes that sum. If `exact`, there are no
/// variables at all.
Bucket find_bucket(std::span<const Port> ports, std::span<const Shape> shapes,
                   std::span<const Link> links, bool exact);

}  // namespace pumice::runtime
