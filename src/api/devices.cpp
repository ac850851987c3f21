#include "api/devices.h"

#include "base/environment.h"
#include "base/error.h"
#include "base/lists.h"
#include "base/process.h"

namespace pumice {
namespace {

std::shared_ptr<runtime::Budget> budget_for(const Options& options, const Target& target) {
  const int64_t all = target.limits.memory_bytes;
  if (options.memory_limit > 0 && options.memory_limit < all)
    return std::make_shared<runtime::Budget>(options.memory_limit, "memory_limit");
  return std::make_shared<runtime::Budget>(all, "the memory of " + target.name);
}

}  // namespace

bool validation_is_forced() {
  const std::string value = environment("PUMICE_VALIDATE");
  return !value.empty() && value != "0";
}

std::optional<runtime::OpenDevice> open_device(const Options& options) {
  const std::string choice = options.device.empty() ? environment("PUMICE_DEVICE") : options.device;
  if (lowercase(choice) == "cpu") return std::nullopt;
  const AtWork opening;
  require_own_drivers();
  return runtime::open_device(choice, options.validate || validation_is_forced(),
                              join(concatenated(options.disable, {environment("PUMICE_DISABLE")})));
}

std::optional<runtime::OpenDevice> open_device_for(const ops::Model& model, Options options) {
  require<InputError>(options.memory_limit >= 0, "memory_limit cannot be {}", options.memory_limit);
  if (options.device.empty()) options.device = model.sketched_for.value_or("");
  std::optional<runtime::OpenDevice> device = open_device(options);
  if (device) device->budget = budget_for(options, device->target);
  return device;
}

DeviceList devices() {
  const AtWork listing;
  try {
    require_own_drivers();
  } catch (const DeviceError& error) {
    return {{runtime::reference_device_info()}, error.what()};
  }
  return runtime::list_devices(validation_is_forced());
}

}  // namespace pumice
