// Sequences and optionals.
#include "ops/families.h"

namespace pumice::ops {

void add_sequences(Registry& /*operators*/) {}

}  // namespace pumice::ops
