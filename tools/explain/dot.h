// The fused graph in Graphviz's language.
#pragma once

#include <string>

#include "pumice/report.h"

namespace pumice::cli {

std::string to_dot(const Explanation& explanation);

}  // namespace pumice::cli
