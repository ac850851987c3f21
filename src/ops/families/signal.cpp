// Fourier transforms and windows.
#include "ops/families.h"

namespace pumice::ops {

void add_signal(Registry& /*operators*/) {}

}  // namespace pumice::ops
