// Writes commands into a command buffer, with their descriptors and barriers.
#pragma once

#include <functional>

#include "device/hazards.h"
#include "device/vulkan/vulkan_device.h"

namespace pumice::device::vulkan {

struct VulkanPipeline;

/// It owns the descriptors, so it must live for as long as the command buffer may run.
class Encoder {
 public:
  /// With `after_each`, the commands run one after the other, and it is called behind each.
  Encoder(VulkanDevice& device, VkCommandBuffer buffer, std::span<const Command> commands,
          const std::function<void()>& after_each = nullptr);

  /// The barriers between one dispatch and another.
  int64_t barriers() const { return barriers_; }

 private:
  struct Scope;

  void create_descriptor_pool(std::span<const Command> commands);
  void add_barrier(const Scope& before, const Scope& after,
                   std::span<const Transition> transitions = {});
  void add(const Clear& clear);
  void add(const Copy& copy);
  void add(const Dispatch& dispatch);
  void add_workgroups(const VulkanPipeline& pipeline, const Part& part);
  void bind_descriptors(const VulkanPipeline& pipeline, const std::vector<Argument>& arguments);
  void write_descriptor(VkDescriptorSet set, uint32_t binding, const Argument& argument);

  std::shared_ptr<Context> context_;
  const Api& api_;
  VkCommandBuffer buffer_;
  Owned<VkDescriptorPool> descriptors_;
  std::unique_ptr<Buffer> pool_;  // for kernels with pooled inputs
  int64_t barriers_ = 0;
};

}  // namespace pumice::device::vulkan
