// Attention as a recurrence, whose state is one matrix per head.
#pragma once

#include "ops/call.h"

namespace pumice::ops {

Results lower_linear_attention(Builder& b, const Call& call);

}  // namespace pumice::ops
