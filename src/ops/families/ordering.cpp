// Sorting and prefix sums.
#include "ops/families.h"

namespace pumice::ops {

void add_ordering(Registry& /*operators*/) {}

}  // namespace pumice::ops
