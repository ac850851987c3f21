// What a Session can say about its last run. Counts and total times cover every segment and every
// trip of a loop; lists name each kernel of a loop's body once.
#pragma once

#include <vector>

#include "pumice/report.h"
#include "runtime/engine.h"

namespace pumice::runtime {

Explanation explain(Engine& engine);
std::vector<KernelSource> kernel_sources(Engine& engine);

/// Both replay the kernels `runs` times, and give medians.
DeviceTime time_on_device(Engine& engine, int runs);
std::vector<KernelTime> profile(Engine& engine, int runs);

}  // namespace pumice::runtime
