// Running kernels whose inputs are pooled: see kir/pool.h.
#pragma once

#include <span>
#include <vector>

#include "device/device.h"

namespace pumice::device {

/// The largest pool among the commands' kernels, or 0 if none has one.
int64_t pool_bytes(std::span<const Command> commands);

/// The commands, with copies into `pool` before each dispatch that needs them. They take turns in
/// it.
std::vector<Command> with_pool(std::span<const Command> commands, const Buffer& pool);

}  // namespace pumice::device
