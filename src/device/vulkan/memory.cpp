#include "device/vulkan/memory.h"

#define VMA_IMPLEMENTATION
#define VMA_VULKAN_VERSION 1001000
#define VMA_STATIC_VULKAN_FUNCTIONS 0
#define VMA_DYNAMIC_VULKAN_FUNCTIONS 1
#define VMA_STATS_STRING_ENABLED 0
#include <vk_mem_alloc.h>

#include "base/text.h"
#include "device/vulkan/resources.h"

namespace pumice::device::vulkan {

struct Allocator::State {
  explicit State(std::shared_ptr<Context> owner) : context(std::move(owner)) {
    const VmaVulkanFunctions functions = {
        .vkGetInstanceProcAddr = context->api().GetInstanceProcAddr,
        .vkGetDeviceProcAddr = context->api().GetDeviceProcAddr};
    const VmaAllocatorCreateInfo info = {
        .flags = context->target().features.address
                     ? VmaAllocatorCreateFlags{VMA_ALLOCATOR_CREATE_BUFFER_DEVICE_ADDRESS_BIT}
                     : 0U,
        .physicalDevice = context->adapter().handle(),
        .device = context->device(),
        // The runtime packs tensors into large buffers itself. Blocks only gather the small ones.
        .preferredLargeHeapBlockSize = VkDeviceSize{32} << 20U,
        .pVulkanFunctions = &functions,
        .instance = context->instance().handle(),
        .vulkanApiVersion = VK_API_VERSION_1_1};
    context->check(vmaCreateAllocator(&info, &allocator), "starting the memory allocator");
  }
  State(const State&) = delete;
  State& operator=(const State&) = delete;
  ~State() { vmaDestroyAllocator(allocator); }

  std::shared_ptr<Context> context;
  VmaAllocator allocator = nullptr;
};

namespace {

VmaAllocationCreateInfo placement_for(MemoryKind kind) {
  if (kind == MemoryKind::device) return {.usage = VMA_MEMORY_USAGE_AUTO_PREFER_DEVICE};
  if (kind == MemoryKind::mapped) {
    return {.flags = VMA_ALLOCATION_CREATE_HOST_ACCESS_SEQUENTIAL_WRITE_BIT |
                     VMA_ALLOCATION_CREATE_HOST_ACCESS_ALLOW_TRANSFER_INSTEAD_BIT |
                     VMA_ALLOCATION_CREATE_MAPPED_BIT,
            .usage = VMA_MEMORY_USAGE_AUTO_PREFER_DEVICE};
  }
  // Reading mapped device memory runs at 30 MB/s on an H100, so downloads ask for random access,
  // which means cached host memory.
  const VmaAllocationCreateFlags access =
      kind == MemoryKind::upload ? VMA_ALLOCATION_CREATE_HOST_ACCESS_SEQUENTIAL_WRITE_BIT
                                 : VMA_ALLOCATION_CREATE_HOST_ACCESS_RANDOM_BIT;
  return {.flags = access | VMA_ALLOCATION_CREATE_MAPPED_BIT,
          .usage = VMA_MEMORY_USAGE_AUTO_PREFER_HOST,
          .requiredFlags = VK_MEMORY_PROPERTY_HOST_COHERENT_BIT};
}

class AllocatedBuffer final : public VulkanBuffer {
 public:
  AllocatedBuffer(std::shared_ptr<Allocator::State> state, int64_t bytes, MemoryKind kind,
                  const Needs& images)
      : state_(std::move(state)) {
    const Target& target = state_->context->target();
    const VkBufferCreateInfo info = describe_buffer(target, bytes, kind);
    VmaAllocationCreateInfo placement = placement_for(kind);
    placement.flags |= VMA_ALLOCATION_CREATE_CAN_ALIAS_BIT;
    placement.memoryTypeBits = images.memory_types;
    VmaAllocationInfo made;
    state_->context->check(
        vmaCreateBufferWithAlignment(state_->allocator, &info, &placement,
                                     std::max(target.limits.buffer_alignment, images.alignment),
                                     &handle_, &allocation_, &made),
        message("allocating {} bytes", bytes));
    usage_ = info.usage;
    find_address(*state_->context);
    VkMemoryPropertyFlags properties = 0;
    vmaGetAllocationMemoryProperties(state_->allocator, allocation_, &properties);
    if ((properties & VK_MEMORY_PROPERTY_HOST_COHERENT_BIT) != 0)
      host_ = static_cast<std::byte*>(made.pMappedData);
  }
  AllocatedBuffer(const AllocatedBuffer&) = delete;
  AllocatedBuffer& operator=(const AllocatedBuffer&) = delete;
  ~AllocatedBuffer() override { vmaDestroyBuffer(state_->allocator, handle_, allocation_); }

  void hold(VkImage image, int64_t offset) const {
    state_->context->check(
        vmaBindImageMemory2(state_->allocator, allocation_, offset, image, nullptr),
        "binding an image");
  }

 private:
  std::shared_ptr<Allocator::State> state_;
  VmaAllocation allocation_ = nullptr;
};

}  // namespace

Allocator::Allocator(const std::shared_ptr<Context>& context)
    : state_(std::make_shared<State>(context)) {}

std::unique_ptr<Buffer> Allocator::allocate(int64_t bytes, MemoryKind kind,
                                            const Needs& images) const {
  return std::make_unique<AllocatedBuffer>(state_, bytes, kind, images);
}

void bind_image(const Buffer& buffer, int64_t offset, VkImage image) {
  static_cast<const AllocatedBuffer&>(buffer).hold(image, offset);
}

}  // namespace pumice::device::vulkan
