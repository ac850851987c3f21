#include "runtime/devices.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <map>
#include <mutex>

#include "base/error.h"
#include "base/integers.h"
#include "base/lists.h"
#include "device/vulkan/vulkan.h"
#include "kernels/probe.h"

namespace pumice::runtime {
namespace {

using device::vulkan::Description;

DeviceInfo info_of(size_t index, const Description& description, const Target& target) {
  static constexpr std::array kinds = {"software", "other", "integrated", "discrete"};
  return {message("vulkan:{}", index),
          target.name,
          kinds.at(static_cast<size_t>(description.kind)),
          description.driver,
          target.limits.memory_bytes,
          feature_names(target)};
}

size_t choose(const std::vector<Description>& found, const std::string& choice) {
  const std::string wanted = choice == "vulkan" ? "" : lowercase(choice);
  std::optional<size_t> best;
  std::vector<std::string> names;
  for (size_t i = 0; i < found.size(); ++i) {
    const std::string id = message("vulkan:{}", i);
    names.push_back(message("{} ({})", id, found[i].target.name));
    const bool matches =
        wanted == id || lowercase(found[i].target.name).find(wanted) != std::string::npos;
    if (matches && (!best || found[i].kind > found[*best].kind)) best = i;
  }
  require<InputError>(best.has_value(), "there is no device '{}'. The devices are {} and cpu",
                      choice, join(names));
  return best.value();
}

std::vector<float> run_probe(device::Device& device, const kir::Kernel& kernel, int64_t count) {
  const int64_t bytes = round_up(count * 4, 16);
  const auto result = device.allocate(bytes, device::MemoryKind::device);
  const auto readable = device.allocate(bytes, device::MemoryKind::download);
  const auto pipeline = device.compile(kernel, device.target().features);
  const device::Span span = {result.get(), 0, bytes};
  const std::vector<device::Command> commands = {device::Dispatch{pipeline.get(), {{span, true}}},
                                                 device::Copy{span, {readable.get(), 0, bytes}}};
  device.record(commands)->run();
  std::vector<float> values(count);
  std::memcpy(values.data(), readable->host(), count * sizeof(float));
  return values;
}

/// A device that is open, and what is known of it so far.
class SharedDevice {
 public:
  SharedDevice(size_t index, bool validate)
      : device_(device::vulkan::open_device(index, validate)) {}

  const std::shared_ptr<device::Device>& device() const { return device_; }

  /// The probe runs only if its answer is wanted, so that hiding matrices also avoids a driver that
  /// fails on them.
  Target target(const std::string& disable) {
    Target full = device_->target();
    if (full.matrix) full.matrix->lanes.emplace();
    Target visible = without_features(full, disable);
    if (!visible.matrix || !visible.matrix->lanes) return visible;
    if (!is_probed_) {
      lanes_ = kernels::probe_lanes(full, [&](const kir::Kernel& kernel, int64_t count) {
        return run_probe(*device_, kernel, count);
      });
      is_probed_ = true;
    }
    visible.matrix->lanes = lanes_;
    return visible;
  }

 private:
  std::shared_ptr<device::Device> device_;
  bool is_probed_ = false;
  std::optional<LaneLayouts> lanes_;
};

}  // namespace

std::vector<DeviceInfo> list_devices(bool validate) {
  std::vector<DeviceInfo> infos;
  for (const Description& found : device::vulkan::list_devices(validate)) {
    infos.push_back(info_of(infos.size(), found, found.target));
  }
  return infos;
}

DeviceInfo reference_device_info() { return {"cpu", "CPU reference", "reference", "pumice"}; }

OpenDevice open_device(const std::string& choice, bool validate, const std::string& disable) {
  const std::vector<Description> found = device::vulkan::list_devices(validate);
  const size_t index = choose(found, choice);

  // Never destroyed, like the instance: Sessions may still be alive when the process exits.
  static auto& opened = *new std::map<std::pair<size_t, bool>, SharedDevice>();
  static std::mutex mutex;
  const std::scoped_lock lock(mutex);
  SharedDevice& shared = opened.try_emplace({index, validate}, index, validate).first->second;
  const Target target = shared.target(disable);
  return {shared.device(), target, info_of(index, found[index], target)};
}

}  // namespace pumice::runtime
