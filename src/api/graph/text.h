// Graphs and calls as text, for people.
#pragma once

#include <string>

#include "api/graph/draft.h"

namespace pumice::drafting {

/// Such as "Add(x: float32[2, 3] NC, 0.5)".
std::string call_text(const std::string& type, const Operands& inputs);

std::string to_string(const Draft& draft);

}  // namespace pumice::drafting
