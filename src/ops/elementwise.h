// Element-wise operators. Each of these makes a whole entry of the registry, from which files, the
// graph builder and the names of axes learn all that they need.
#pragma once

#include <string_view>

#include "ops/call.h"

namespace pumice::ops {

/// For a `lowering` that lays its inputs over each other, aligned from the right. `inputs` and
/// `attributes` are literals such as "A:T B:T" and "alpha:f": see ops/signatures.h.
Operator elementwise_operator(Lowering lowering, std::string_view inputs,
                              std::string_view attributes = {});

/// Applies `function` to each element of one float input, computing in at least fp32.
Operator float_function(Expr (*function)(const Expr& x));
/// The same for a function that reads these `attributes` of its call.
Operator float_function(Expr (*function)(const Expr& x, const Call&), std::string_view attributes);

/// Folds `function` over any number of inputs.
Operator variadic_function(Expr (*function)(const Expr&, const Expr&));

}  // namespace pumice::ops
