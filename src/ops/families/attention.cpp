// Attention and rotary embeddings.
#include "ops/families.h"

namespace pumice::ops {

void add_attention(Registry& /*operators*/) {}

}  // namespace pumice::ops
