// Recurrent layers.
#include "ops/families.h"

namespace pumice::ops {

void add_recurrent(Registry& /*operators*/) {}

}  // namespace pumice::ops
