// A command buffer that is recorded once and submitted for each run.
#pragma once

#include "device/device.h"
#include "device/vulkan/context.h"

namespace pumice::device::vulkan {

std::unique_ptr<Recording> record_commands(const std::shared_ptr<Context>& context,
                                           std::span<const Command> commands, Timing timing);

}  // namespace pumice::device::vulkan
