// The primitives map and reduce as operators, with a function of elements that a user wrote.
#pragma once

#include "ops/call.h"

namespace pumice::ops {

/// `function` is a model from scalars to one scalar. The lowering applies it to its inputs'
/// elements, broadcast together. Throws ModelError if the function needs more than those elements.
Lowering custom_map(const Model& function);

/// The same, and then combined as the attributes "combine", "axes" and "keepdims" say.
Lowering custom_reduce(const Model& function);

}  // namespace pumice::ops
