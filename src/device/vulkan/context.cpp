#include "device/vulkan/context.h"

#include "device/lost.h"

namespace pumice::device::vulkan {

Context::Context(std::shared_ptr<Instance> instance, std::shared_ptr<const Adapter> adapter)
    : instance_(std::move(instance)), adapter_(std::move(adapter)), api_(instance_->api()) {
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

Context::Context(std::shared_ptr<Instance> instance, std::shared_ptr<const Adapter> adapter,
                 const Adopted& adopted)
    : instance_(std::move(instance)),
      adapter_(std::move(adapter)),
      api_(instance_->api()),
      device_(adopted.device),
      queue_(adopted.queue),
      queue_mutex_(adopted.queue_mutex != nullptr ? adopted.queue_mutex : &own_mutex_),
      is_adopted_(true) {
  api_.load(device_);
}

Context::~Context() {
  if (!is_adopted_) api_.DestroyDevice(device_, nullptr);
}

void Context::check(VkResult result, std::string_view doing) {
  if (result == VK_ERROR_DEVICE_LOST) is_lost_ = true;
  vulkan::check(result, doing);
}

void Context::submit(const VkSubmitInfo& work, VkFence fence) {
  if (is_lost_) fail_as_lost("earlier");
  const std::scoped_lock lock(*queue_mutex_);
  check(api_.QueueSubmit(queue_, 1, &work, fence), "submitting work");
}

void Context::drain() {
  const std::scoped_lock lock(*queue_mutex_);
  if (api_.QueueWaitIdle(queue_) != VK_SUCCESS) check(VK_ERROR_DEVICE_LOST, "waiting for work");
}

}  // namespace pumice::device::vulkan
