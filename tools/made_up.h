// Inputs for when the user gives none.
#pragma once

#include <cstdint>
#include <vector>

#include "pumice/session.h"

namespace pumice::cli {

/// The same for the same seed. Says on standard error what sizes it chose for open dimensions.
Feeds make_up_inputs(const std::vector<Port>& ports, uint64_t seed);

}  // namespace pumice::cli
