// Buffers, on the Vulkan Memory Allocator.
#pragma once

#include <memory>

#include "device/device.h"
#include "device/vulkan/context.h"

namespace pumice::device::vulkan {

/// Host memory is coherent, so nothing is ever flushed.
class VulkanBuffer : public Buffer {
 public:
  VkBuffer handle() const { return handle_; }
  /// Zero unless it is device memory and the device has addresses.
  VkDeviceAddress address() const { return address_; }
  std::byte* host() const override { return host_; }

 protected:
  VkBuffer handle_ = VK_NULL_HANDLE;
  VkDeviceAddress address_ = 0;
  std::byte* host_ = nullptr;
};

inline const VulkanBuffer& buffer_of(const Span& span) {
  return static_cast<const VulkanBuffer&>(*span.buffer);
}

class Allocator {
 public:
  explicit Allocator(const std::shared_ptr<Context>& context);
  std::unique_ptr<Buffer> allocate(int64_t bytes, MemoryKind kind) const;

  struct State;

 private:
  std::shared_ptr<State> state_;
};

}  // namespace pumice::device::vulkan
