// Operators that write at computed indices.
#include "ops/families.h"

namespace pumice::ops {

void add_scatter(Registry& /*operators*/) {}

}  // namespace pumice::ops
