// Kernels that find out which lane holds which element of a cooperative matrix.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "kir/kernel.h"
#include "target/target.h"

namespace pumice::kernels {

/// Runs a kernel whose only argument is an output of `count` floats, and returns them.
using RunProbe = std::function<std::vector<float>(const kir::Kernel& kernel, int64_t count)>;

/// Reads the layouts off the device, then checks a small product that relies on them. Gives nothing
/// if they are of a kind that we cannot use, or if the product is wrong.
std::optional<LaneLayouts> probe_lanes(const Target& target, const RunProbe& run);

}  // namespace pumice::kernels
