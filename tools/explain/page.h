// An Explanation as one page of HTML. It has no script and loads nothing.
#pragma once

#include <string>
#include <vector>

#include "pumice/devices.h"
#include "pumice/report.h"

namespace pumice::cli {

/// `sources` has an entry for each of the kernels.
std::string to_page(const std::string& title, const DeviceInfo& device,
                    const Explanation& explanation, const std::vector<KernelSource>& sources);

}  // namespace pumice::cli
