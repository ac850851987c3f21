#include "device/vulkan/vulkan_device.h"

#include "base/error.h"
#include "device/vulkan/pipeline.h"
#include "device/vulkan/recording.h"
#include "device/vulkan/resources.h"

namespace pumice::device::vulkan {

VulkanDevice::VulkanDevice(std::shared_ptr<Context> context) : context_(std::move(context)) {
  if (target().limits.memory_bytes > 0) allocator_.emplace(context_);
  context_->instance().check_messages();
}

std::unique_ptr<Buffer> VulkanDevice::allocate(int64_t bytes, MemoryKind kind,
                                               const Needs& images) {
  if (!allocator_) fail<OutOfMemoryError>("{} has no memory", target().name);
  return allocator_->allocate(bytes, kind, images);
}

std::unique_ptr<Image> VulkanDevice::create_image(const ImageType& type) {
  return std::make_unique<VulkanImage>(context_, type);
}

std::unique_ptr<Pipeline> VulkanDevice::compile(const kir::Kernel& kernel, const Features& features,
                                                const DiskCache& cache) {
  return std::make_unique<VulkanPipeline>(context_, kernel, features, cache);
}

std::unique_ptr<Recording> VulkanDevice::record(std::span<const Command> commands, Timing timing) {
  return record_commands(*this, commands, timing);
}

}  // namespace pumice::device::vulkan
