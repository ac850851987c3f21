// The activation functions that a recurrent layer names in its attributes.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "ops/call.h"

namespace pumice::ops {

using Gate = std::function<Expr(const Expr&)>;

/// For each direction, as many functions as there are `defaults`.
std::vector<std::vector<Gate>> gate_functions(const Call& call,
                                              const std::vector<std::string>& defaults,
                                              size_t directions);

}  // namespace pumice::ops
