// Vulkan's functions. The loader is opened at run time, so that pumice starts without one.
#pragma once

#ifndef VK_NO_PROTOTYPES
#define VK_NO_PROTOTYPES
#endif
#include <vulkan/vulkan_core.h>

#include <functional>
#include <string_view>
#include <vector>

// clang-format off
#define PUMICE_VULKAN_GLOBAL_FUNCTIONS(X) \
  X(CreateInstance) X(EnumerateInstanceExtensionProperties) X(EnumerateInstanceLayerProperties)

#define PUMICE_VULKAN_INSTANCE_FUNCTIONS(X) \
  X(CreateDebugUtilsMessengerEXT) X(CreateDevice) X(DestroyDebugUtilsMessengerEXT) \
  X(DestroyInstance) X(EnumerateDeviceExtensionProperties) X(EnumeratePhysicalDevices) \
  X(GetDeviceProcAddr) X(GetPhysicalDeviceCooperativeMatrixPropertiesKHR) \
  X(GetPhysicalDeviceFeatures2) X(GetPhysicalDeviceMemoryProperties) \
  X(GetPhysicalDeviceProperties) X(GetPhysicalDeviceProperties2) \
  X(GetPhysicalDeviceQueueFamilyProperties)

#define PUMICE_VULKAN_DEVICE_FUNCTIONS(X) \
  X(AllocateCommandBuffers) X(AllocateDescriptorSets) X(BeginCommandBuffer) X(BindBufferMemory) \
  X(BindImageMemory) X(CmdBindDescriptorSets) X(CmdBindPipeline) X(CmdClearColorImage) \
  X(CmdCopyBuffer) X(CmdCopyBufferToImage) X(CmdCopyImageToBuffer) X(CmdDispatch) \
  X(CmdDispatchBase) X(CmdFillBuffer) X(CmdPipelineBarrier) X(CmdPushConstants) \
  X(CmdResetQueryPool) \
  X(CmdWriteTimestamp) X(CreateBuffer) X(CreateCommandPool) X(CreateComputePipelines) \
  X(CreateDescriptorPool) X(CreateDescriptorSetLayout) X(CreateFence) X(CreateImage) \
  X(CreateImageView) X(CreatePipelineCache) X(CreatePipelineLayout) X(CreateQueryPool) \
  X(CreateSemaphore) X(CreateShaderModule) X(DestroyBuffer) X(DestroyCommandPool) \
  X(DestroyDescriptorPool) X(DestroyDescriptorSetLayout) X(DestroyDevice) X(DestroyFence) \
  X(DestroyImage) X(DestroyImageView) X(DestroyPipeline) X(DestroyPipelineCache) \
  X(DestroyPipelineLayout) X(DestroyQueryPool) X(DestroySemaphore) X(DestroyShaderModule) \
  X(EndCommandBuffer) X(GetBufferDeviceAddressKHR) X(GetBufferMemoryRequirements) \
  X(GetDeviceQueue) X(GetFenceStatus) X(GetImageMemoryRequirements) X(GetPipelineCacheData) \
  X(GetQueryPoolResults) X(GetSemaphoreCounterValueKHR) X(QueueSubmit) X(QueueWaitIdle) \
  X(ResetFences) X(UpdateDescriptorSets) X(WaitForFences) X(WaitSemaphoresKHR)
// clang-format on

namespace pumice::device::vulkan {

/// A function of an extension that is not enabled is null.
struct Api {
  /// Opens the loader. Throws DeviceError if there is none.
  Api();
  /// Through a loader that is open already.
  explicit Api(PFN_vkGetInstanceProcAddr entry);
  void load(VkInstance instance);
  void load(VkDevice device);

  PFN_vkGetInstanceProcAddr GetInstanceProcAddr = nullptr;
#define PUMICE_DECLARE(name) PFN_vk##name name = nullptr;
  PUMICE_VULKAN_GLOBAL_FUNCTIONS(PUMICE_DECLARE)
  PUMICE_VULKAN_INSTANCE_FUNCTIONS(PUMICE_DECLARE)
  PUMICE_VULKAN_DEVICE_FUNCTIONS(PUMICE_DECLARE)
#undef PUMICE_DECLARE
};

/// Turns a failure into a DeviceError or an OutOfMemoryError that says what was being done.
void check(VkResult result, std::string_view doing);

/// Vulkan's two-call idiom for lists. Each item starts as a copy of `blank`.
template <class T>
std::vector<T> enumerate(const std::function<VkResult(uint32_t*, T*)>& query, T blank = {}) {
  uint32_t count = 0;
  check(query(&count, nullptr), "listing what the driver offers");
  std::vector<T> items(count, blank);
  check(query(&count, items.data()), "listing what the driver offers");
  items.resize(count);
  return items;
}

/// Puts `next` into the chain of structures that starts at `head`.
template <class Head, class Next>
void link(Head& head, Next& next) {
  next.pNext = const_cast<void*>(head.pNext);
  head.pNext = &next;
}

}  // namespace pumice::device::vulkan
