// A kernel, compiled by the driver.
#pragma once

#include "device/device.h"
#include "device/vulkan/context.h"

namespace pumice::device::vulkan {

struct VulkanPipeline final : Pipeline {
  VulkanPipeline(const std::shared_ptr<Context>& context, const kir::Kernel& kernel,
                 const Features& features, const DiskCache& cache);

  bool takes_addresses() const { return set_layout.get() == VK_NULL_HANDLE; }

  Owned<VkDescriptorSetLayout> set_layout;  ///< Null with addresses.
  Owned<VkPipelineLayout> layout;
  Owned<VkPipeline> pipeline;
};

VkDescriptorType descriptor_type(bool is_image, bool is_written);

}  // namespace pumice::device::vulkan
