// If, Loop and Scan.
#include "ops/families.h"

namespace pumice::ops {

void add_control_flow(Registry& /*operators*/) {}

}  // namespace pumice::ops
