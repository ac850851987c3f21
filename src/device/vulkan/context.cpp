#include "device/vulkan/context.h"

namespace pumice::device::vulkan {

Context::Context(Instance& instance, std::unique_ptr<Adapter> adapter)
    : instance_(instance), adapter_(std::move(adapter)), api_(instance.api()) {
  const float priority = 1;
  const VkDeviceQueueCreateInfo queue = {.sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                         .queueFamilyIndex = adapter_->queue_family(),
                                         .queueCount = 1,
                                         .pQueuePriorities = &priority};
  const VkDeviceCreateInfo info = {
      .sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
      .pNext = &adapter_->features(),
      .queueCreateInfoCount = 1,
      .pQueueCreateInfos = &queue,
      .enabledExtensionCount = static_cast<uint32_t>(adapter_->extensions().size()),
      .ppEnabledExtensionNames = adapter_->extensions().data()};
  check(api_.CreateDevice(adapter_->handle(), &info, nullptr, &device_),
        "opening " + target().name);
  api_.load(device_);
  api_.GetDeviceQueue(device_, adapter_->queue_family(), 0, &queue_);
}

Context::~Context() { api_.DestroyDevice(device_, nullptr); }

void Context::submit(VkCommandBuffer commands, VkFence fence) {
  const VkSubmitInfo info = {.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
                             .commandBufferCount = 1,
                             .pCommandBuffers = &commands};
  const std::scoped_lock lock(queue_mutex_);
  check(api_.QueueSubmit(queue_, 1, &info, fence), "submitting work");
}

}  // namespace pumice::device::vulkan
