// Work on all cores.
#pragma once

#include <cstddef>
#include <functional>

namespace pumice {

/// Calls `task` for 0 to `count - 1` on several threads, and returns when all have ended. If tasks
/// throw, no more are started, and the error of the one with the lowest number is thrown here.
void parallel_for(size_t count, const std::function<void(size_t)>& task);

}  // namespace pumice
