// The two ways in which attention's operators hold their heads.
#pragma once

#include "ops/builder.h"

namespace pumice::ops {

/// [batch, length, heads * size] as [batch, heads, length, size]. A tensor of rank 4 is so already.
Tensor split_heads(Builder& b, const Tensor& x, int64_t heads);
/// The other way.
Tensor merge_heads(Builder& b, const Tensor& x);

}  // namespace pumice::ops
