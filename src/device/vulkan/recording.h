// A command buffer that is recorded once and submitted for each run.
#pragma once

#include "device/vulkan/vulkan_device.h"

namespace pumice::device::vulkan {

std::unique_ptr<Recording> record_commands(VulkanDevice& device, std::span<const Command> commands,
                                           Timing timing);

}  // namespace pumice::device::vulkan
