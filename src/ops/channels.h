// Convolution, pooling and channel norms. ONNX wants their axes in the order batch, channels,
// space; where the axes have declared names, these operators find them in any order.
#pragma once

#include "ops/axis_names.h"

namespace pumice::ops {

/// What ONNX takes input `i` to be, such as "NCHW" or "OIHW". Empty if any axes will do.
std::string expected_names(const Operation& operation, size_t i, int rank);

/// The operation's lowering for inputs with these names. Its results are in the order of the first
/// input. Empty if the registry's serves. Throws LayoutError if the names lack what it looks for.
Lowering lowering_by_names(const Operation& operation, const NamedInputs& inputs);

}  // namespace pumice::ops
