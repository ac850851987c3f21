// A value's magnitude and its bounds, for the files that write scalar arithmetic.
#pragma once

#include "kir/builder.h"

namespace pumice::kernels {

inline kir::Value abs(kir::Value x) { return kir::apply(ScalarOp::abs, {x}); }
inline kir::Value at_least(kir::Value x, double least) {
  return select(x < least, x.like(least), x);
}
inline kir::Value at_most(kir::Value x, double most) { return select(x < most, x, x.like(most)); }

}  // namespace pumice::kernels
