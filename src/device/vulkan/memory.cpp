#include "device/vulkan/memory.h"

#define VMA_IMPLEMENTATION
#define VMA_VULKAN_VERSION 1001000
#define VMA_STATIC_VULKAN_FUNCTIONS 0
#define VMA_DYNAMIC_VULKAN_FUNCTIONS 1
#define VMA_STATS_STRING_ENABLED 0
#include <vk_mem_alloc.h>

#include "base/text.h"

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
    check(vmaCreateAllocator(&info, &allocator), "starting the memory allocator");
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
  AllocatedBuffer(std::shared_ptr<Allocator::State> state, int64_t bytes, MemoryKind kind)
      : state_(std::move(state)) {
    const Context& context = *state_->context;
    const bool has_address = kind == MemoryKind::device && context.target().features.address;
    VkBufferCreateInfo info = {
        .sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
        .size = static_cast<VkDeviceSize>(bytes),
        .usage = VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT};
    if (kind == MemoryKind::device) info.usage |= VK_BUFFER_USAGE_STORAGE_BUFFER_BIT;
    if (has_address) info.usage |= VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT;
    const VmaAllocationCreateInfo placement = placement_for(kind);
    VmaAllocationInfo made;
    check(vmaCreateBufferWithAlignment(state_->allocator, &info, &placement,
                                       context.target().limits.buffer_alignment, &handle_,
                                       &allocation_, &made),
          message("allocating {} bytes", bytes));
    host_ = static_cast<std::byte*>(made.pMappedData);
    if (!has_address) return;
    const VkBufferDeviceAddressInfo query = {.sType = VK_STRUCTURE_TYPE_BUFFER_DEVICE_ADDRESS_INFO,
                                             .buffer = handle_};
    address_ = context.api().GetBufferDeviceAddressKHR(context.device(), &query);
  }
  AllocatedBuffer(const AllocatedBuffer&) = delete;
  AllocatedBuffer& operator=(const AllocatedBuffer&) = delete;
  ~AllocatedBuffer() override { vmaDestroyBuffer(state_->allocator, handle_, allocation_); }

 private:
  std::shared_ptr<Allocator::State> state_;
  VmaAllocation allocation_ = nullptr;
};

}  // namespace

Allocator::Allocator(const std::shared_ptr<Context>& context)
    : state_(std::make_shared<State>(context)) {}

std::unique_ptr<Buffer> Allocator::allocate(int64_t bytes, MemoryKind kind) const {
  return std::make_unique<AllocatedBuffer>(state_, bytes, kind);
}

}  // namespace pumice::device::vulkan
