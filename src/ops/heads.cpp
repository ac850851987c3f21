#include "ops/heads.h"

#include "ops/compose.h"

namespace pumice::ops {

Tensor split_heads(Builder& b, const Tensor& x, int64_t heads) {
  if (x.rank() == 4) return x;
  require(x.rank() == 3, "expected a tensor of rank 3 or 4, but its shape is {}", x.shape());
  const int64_t width = b.fix(x.dim(2));
  require(heads > 0 && width % heads == 0, "cannot split a width of {} into {} heads", width,
          heads);
  return transpose(b, reshape(b, x, {x.dim(0), x.dim(1), heads, width / heads}), {0, 2, 1, 3});
}

Tensor merge_heads(Builder& b, const Tensor& x) {
  return reshape(b, transpose(b, x, {0, 2, 1, 3}), {x.dim(0), x.dim(2), x.dim(1) * x.dim(3)});
}

}  // namespace pumice::ops
