// The device interface, on a Context.
#pragma once

#include <optional>

#include "device/vulkan/memory.h"

namespace pumice::device::vulkan {

class VulkanDevice final : public Device {
 public:
  explicit VulkanDevice(std::shared_ptr<Context> context);

  const std::shared_ptr<Context>& context() const { return context_; }

  const Target& target() const override { return context_->target(); }
  bool is_lost() const override { return context_->is_lost(); }
  std::unique_ptr<Buffer> allocate(int64_t bytes, MemoryKind kind, const Needs& images) override;
  std::unique_ptr<Image> create_image(const ImageType& type) override;
  std::unique_ptr<Pipeline> compile(const kir::Kernel& kernel, const Features& features,
                                    const DiskCache& cache) override;
  std::unique_ptr<Recording> record(std::span<const Command> commands, Timing timing) override;

 private:
  std::shared_ptr<Context> context_;
  std::optional<Allocator> allocator_;  // none on a device with no memory, which only compiles
};

}  // namespace pumice::device::vulkan
