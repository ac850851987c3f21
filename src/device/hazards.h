// Finds where barriers are needed, from the bytes that commands read and write.
#pragma once

#include <span>
#include <vector>

#include "device/device.h"

namespace pumice::device {

/// What a command reads and writes.
std::vector<Argument> accesses_of(const Command& command);

/// For each command, whether a barrier must come before it: it touches bytes that a command since
/// the last barrier also does, and one of the two writes them. Reused memory counts like any other.
std::vector<bool> find_barriers(std::span<const Command> commands);

}  // namespace pumice::device
