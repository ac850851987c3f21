#include "device/vulkan/vulkan.h"

#include "base/lists.h"
#include "device/vulkan/memory.h"
#include "device/vulkan/pipeline.h"
#include "device/vulkan/recording.h"

namespace pumice::device::vulkan {
namespace {

class VulkanDevice final : public Device {
 public:
  explicit VulkanDevice(std::shared_ptr<Context> context)
      : context_(std::move(context)), allocator_(context_) {
    context_->instance().check_messages();
  }

  const Target& target() const override { return context_->target(); }

  std::unique_ptr<Buffer> allocate(int64_t bytes, MemoryKind kind) override {
    return allocator_.allocate(bytes, kind);
  }

  std::unique_ptr<Pipeline> compile(const kir::Kernel& kernel, const Features& features) override {
    return std::make_unique<VulkanPipeline>(context_, kernel, features);
  }

  std::unique_ptr<Recording> record(std::span<const Command> commands, Timing timing) override {
    return record_commands(context_, commands, timing);
  }

 private:
  std::shared_ptr<Context> context_;
  Allocator allocator_;
};

}  // namespace

std::vector<Description> list_devices(bool validate) {
  return map_each(find_adapters(Instance::get(validate)),
                  [](const auto& adapter) { return adapter->description(); });
}

std::shared_ptr<Device> open_device(size_t index, bool validate) {
  Instance& instance = Instance::get(validate);
  return std::make_shared<VulkanDevice>(
      std::make_shared<Context>(instance, std::move(find_adapters(instance).at(index))));
}

}  // namespace pumice::device::vulkan
