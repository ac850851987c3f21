// Random operators.
#include "ops/families.h"

namespace pumice::ops {

void add_random(Registry& /*operators*/) {}

}  // namespace pumice::ops
