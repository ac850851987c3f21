// The graph's scalar operations on the device, with the corner cases that drivers may differ in.
#pragma once

#include "kir/builder.h"

namespace pumice::kernels {

/// `op` on operands of the graph type `dtype`, which registers hold widened. Narrow integers wrap;
/// narrow floats are rounded only by a cast or a store.
kir::Value compute(ScalarOp op, DType dtype, const kir::Values& operands);

kir::Value convert(kir::Value value, DType from, DType to);

}  // namespace pumice::kernels
