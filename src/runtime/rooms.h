// A quick memory plan for graphs so wide that fitting each tensor among all the others takes too
// long.
#pragma once

#include "runtime/memory_plan.h"

namespace pumice::runtime {

/// Tensors within a factor of two in size take turns in rooms, which lie one after the other.
MemoryPlan plan_in_rooms(std::span<const Request> requests, const Limits& limits);

}  // namespace pumice::runtime
