// The Vulkan instance, and the validation layer.
#pragma once

#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "device/vulkan/api.h"

namespace pumice::device::vulkan {

class Instance {
 public:
  /// The process's instance, with or without validation. It is never destroyed: tearing Vulkan down
  /// while a process exits crashes NVIDIA's driver.
  static const std::shared_ptr<Instance>& get(bool validate);
  /// A new one, which is never destroyed either.
  Instance(const Api& api, bool validate);
  /// An application's.
  Instance(PFN_vkGetInstanceProcAddr entry, VkInstance handle);

  const Api& api() const { return api_; }
  VkInstance handle() const { return handle_; }
  bool validates() const { return messenger_ != VK_NULL_HANDLE; }

  /// Throws a DeviceError with what the validation layer has said since the last call, if anything.
  void check_messages();

 private:
  void listen();
  static VKAPI_ATTR VkBool32 VKAPI_CALL receive(VkDebugUtilsMessageSeverityFlagBitsEXT severity,
                                                VkDebugUtilsMessageTypeFlagsEXT types,
                                                const VkDebugUtilsMessengerCallbackDataEXT* data,
                                                void* instance);

  Api api_;
  VkInstance handle_ = VK_NULL_HANDLE;
  VkDebugUtilsMessengerEXT messenger_ = VK_NULL_HANDLE;
  std::mutex mutex_;
  std::vector<std::string> messages_;
};

}  // namespace pumice::device::vulkan
