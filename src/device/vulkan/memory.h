// Memory, from the Vulkan Memory Allocator.
#pragma once

#include <memory>

#include "device/device.h"
#include "device/vulkan/context.h"

namespace pumice::device::vulkan {

class Allocator {
 public:
  explicit Allocator(const std::shared_ptr<Context>& context);
  std::unique_ptr<Buffer> allocate(int64_t bytes, MemoryKind kind, const Needs& images) const;

  struct State;

 private:
  std::shared_ptr<State> state_;
};

/// Puts an image in the memory of a buffer that an Allocator made.
void bind_image(const Buffer& buffer, int64_t offset, VkImage image);

}  // namespace pumice::device::vulkan
