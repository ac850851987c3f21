// If, Loop, Scan and SequenceMap in the graph builder. Their course depends on data, so the types
// of their results come from their bodies and not from a lowering.
#pragma once

#include "api/graph/operands.h"

namespace pumice::drafting {

bool has_bodies(const std::string& type);

/// Calls the functions, and sets them as the attributes of the plan's operation. Returns what is
/// known of all its results, which have no names yet.
std::vector<Known> record_bodies(Draft& draft, const Functions& functions, Plan& plan);

}  // namespace pumice::drafting
