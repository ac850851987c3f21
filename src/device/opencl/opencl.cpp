#include "device/opencl/opencl.h"

#include "base/lists.h"
#include "device/opencl/pipeline.h"
#include "device/opencl/recording.h"
#include "device/opencl/resources.h"

namespace pumice::device::opencl {
namespace {

class OpenclDevice final : public Device {
 public:
  explicit OpenclDevice(const Adapter& adapter) : context_(std::make_shared<Context>(adapter)) {}

  const Target& target() const override { return context_->target(); }
  bool is_lost() const override { return context_->is_lost(); }

  /// No kernel may use a buffer while it is mapped, so `mapped` memory is out of the host's reach.
  std::unique_ptr<Buffer> allocate(int64_t bytes, MemoryKind kind,
                                   const Needs& /*images*/) override {
    if (is_host_memory(kind)) return std::make_unique<HostBuffer>(context_, bytes);
    return std::make_unique<DeviceBuffer>(context_, bytes);
  }

  std::unique_ptr<Image> create_image(const ImageType& type) override {
    return std::make_unique<OpenclImage>(type);
  }

  std::unique_ptr<Pipeline> compile(const kir::Kernel& kernel, const Features& /*features*/,
                                    const DiskCache& cache) override {
    return std::make_unique<OpenclPipeline>(*context_, kernel, cache);
  }

  std::unique_ptr<Recording> record(std::span<const Command> commands, Timing timing) override {
    return record_commands(context_, commands, timing);
  }

 private:
  std::shared_ptr<Context> context_;
};

/// Never destroyed: a thread may still open a device while the process exits.
const std::vector<Adapter>& adapters() {
  static const auto& found = *new std::vector<Adapter>(find_adapters());
  return found;
}

}  // namespace

std::vector<Description> list_devices() {
  return map_each(adapters(), [](const Adapter& adapter) { return adapter.description; });
}

std::shared_ptr<Device> open_device(size_t index) {
  return std::make_shared<OpenclDevice>(adapters().at(index));
}

}  // namespace pumice::device::opencl
