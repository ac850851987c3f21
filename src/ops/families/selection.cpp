// Operators whose output sizes depend on data.
#include "ops/families.h"

namespace pumice::ops {

void add_selection(Registry& /*operators*/) {}

}  // namespace pumice::ops
