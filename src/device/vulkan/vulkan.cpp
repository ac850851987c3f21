#include "device/vulkan/vulkan.h"

#include "base/lists.h"
#include "device/vulkan/vulkan_device.h"

namespace pumice::device::vulkan {
namespace {

using Adapters = std::vector<std::shared_ptr<const Adapter>>;

/// Never destroyed, like their instance.
const Adapters& adapters(bool validate) {
  if (validate) {
    static const auto& validated = *new Adapters(find_adapters(*Instance::get(true)));
    return validated;
  }
  static const auto& plain = *new Adapters(find_adapters(*Instance::get(false)));
  return plain;
}

}  // namespace

std::vector<Description> list_devices(bool validate) {
  return map_each(adapters(validate), [](const auto& adapter) { return adapter->description(); });
}

std::shared_ptr<Device> open_device(size_t index, bool validate) {
  return std::make_shared<VulkanDevice>(
      std::make_shared<Context>(Instance::get(validate), adapters(validate).at(index)));
}

}  // namespace pumice::device::vulkan
