// Running inside an application's own Vulkan: on its device and queue, on its buffers and images,
// and in its command buffers. This is the only header that needs Vulkan's.
#pragma once

#include <vulkan/vulkan_core.h>

#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <string>

#include "pumice/session.h"

#pragma GCC visibility push(default)
namespace pumice::vulkan {

/// The instance must have been created for Vulkan 1.1 or later.
struct PhysicalDevice {
  PFN_vkGetInstanceProcAddr get_instance_proc_addr = nullptr;
  VkInstance instance = VK_NULL_HANDLE;
  VkPhysicalDevice handle = VK_NULL_HANDLE;
};

/// What pumice can use of a physical device. None of it is needed, but it is much faster with all.
class Wishes {
 public:
  explicit Wishes(const PhysicalDevice& physical);

  /// For a VkDeviceCreateInfo: its pNext, and its extensions. They last as long as this does.
  const VkPhysicalDeviceFeatures2& features() const;
  std::span<const char* const> extensions() const;

 private:
  struct State;
  std::shared_ptr<const State> state_;
};

struct Queue {
  /// It must be able to compute.
  uint32_t family = 0;
  VkQueue handle = VK_NULL_HANDLE;
  /// Held while pumice submits. Needed if another thread may use the queue meanwhile.
  std::mutex* mutex = nullptr;
};

/// An application's device. Destroy this, and all that was made on it, before the VkDevice.
/// Its runs begin and end with a full barrier, which orders them with the queue's other work.
class Device {
 public:
  /// Uses the features that `created_with` has enabled, each with its extension by name.
  Device(const PhysicalDevice& physical, VkDevice handle, const VkDeviceCreateInfo& created_with,
         const Queue& queue);
  Device(const Device&) = delete;
  Device& operator=(const Device&) = delete;
  ~Device();

  /// For Options::device and TensorOptions::device.
  const std::string& id() const { return id_; }

  /// A tensor in the application's buffer, from `offset` on. Kernels move 16 bytes at a time, so
  /// the buffer must have room for its size rounded up to that. It needs STORAGE_BUFFER usage, and
  /// SHADER_DEVICE_ADDRESS too unless the Session lacks the feature `address`.
  Tensor wrap(VkBuffer buffer, const VkBufferCreateInfo& created_with, VkDeviceSize offset,
              DType dtype, const Shape& shape, const TensorOptions& options = {}) const;

  /// A tensor in the first level and layer of the application's image, which is in `layout` before
  /// and after each run. Its format is R, G, B and A of the tensor's type, in 8, 16 or 32 bits.
  /// R8G8B8A8_UNORM, in an image of mutable format, is uint8 with a scale of 1/255. An input needs
  /// SAMPLED usage, and an output STORAGE.
  Tensor wrap(VkImage image, const VkImageCreateInfo& created_with, VkImageLayout layout,
              const Shape& shape, const TensorOptions& options = {}) const;

  /// A tensor with no memory, for `bind`.
  Tensor unbound(DType dtype, const Shape& shape, const TensorOptions& options = {}) const;

 private:
  std::string id_;
};

/// Of an unbound tensor. With the feature `address`, a buffer's memory must be allocated with
/// VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT.
VkMemoryRequirements memory_requirements(const Tensor& tensor);
/// Once. The memory must outlive the tensor, whose elements are unspecified.
void bind(const Tensor& tensor, VkDeviceMemory memory, VkDeviceSize offset);

/// What a recorded run needs. Keep it for as long as the command buffer may be executed.
using Recorded = std::shared_ptr<const void>;

/// Writes a run into a command buffer that is recording, outside a render pass. It submits nothing
/// but what compiling takes, and changes the bound compute pipeline, its descriptors and the push
/// constants. Arrays are copied now. An index that is out of range reads element 0, unreported.
/// Throws UnsupportedError for state, and for a model whose shapes or branches depend on its data.
[[nodiscard]] Recorded record(Session& session, VkCommandBuffer commands, const Inputs& inputs,
                              const std::map<std::string, Tensor>& into);

}  // namespace pumice::vulkan
#pragma GCC visibility pop
