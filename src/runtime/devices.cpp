#include "runtime/devices.h"

#include <array>
#include <cstring>
#include <map>
#include <mutex>

#include "base/error.h"
#include "base/integers.h"
#include "base/lists.h"
#include "base/process.h"
#include "device/catalog.h"
#include "kernels/probe.h"

namespace pumice::runtime {
namespace {

using device::Description;

DeviceInfo info_of(const std::string& id, const Description& description, const Target& target) {
  static constexpr std::array kinds = {"software", "other", "integrated", "discrete"};
  return {id,
          target.name,
          kinds.at(static_cast<size_t>(description.kind)),
          description.driver,
          target.limits.memory_bytes,
          feature_names(target)};
}

std::vector<float> run_probe(device::Device& device, const kir::Kernel& kernel, int64_t count) {
  const int64_t bytes = round_up(count * int64_t{sizeof(float)}, device::granule);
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
  SharedDevice(std::shared_ptr<device::Device> device, std::string id, Description description)
      : device_(std::move(device)), id_(std::move(id)), description_(std::move(description)) {
    end_work_at_exit(device_.get());
  }

  bool is_lost() const { return device_->is_lost(); }

  OpenDevice open(const std::string& disable) {
    const Target visible = target(disable);
    return {device_, visible, info_of(id_, description_, visible)};
  }

 private:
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

  std::shared_ptr<device::Device> device_;
  std::string id_;
  Description description_;
  bool is_probed_ = false;
  std::optional<LaneLayouts> lanes_;
};

struct Registry {
  std::mutex mutex;
  /// By id, and whether it is validated.
  std::map<std::pair<std::string, bool>, SharedDevice> opened;
  std::map<std::string, SharedDevice> adopted;
  int64_t adoptions = 0;
};

/// Never destroyed, like the instance: Sessions may still be alive when the process exits.
Registry& registry() {
  static auto& one = *new Registry();
  return one;
}

}  // namespace

DeviceList list_devices(bool validate) {
  const device::Listing vulkan = device::list_vulkan(validate);
  const device::Listing opencl = device::list_opencl();
  DeviceList list = {.vulkan_problem = vulkan.problem, .opencl_problem = opencl.problem};
  for (const device::Entry& entry : concatenated(vulkan.entries, opencl.entries))
    list.devices.push_back(info_of(entry.id, entry.description, entry.description.target));
  list.devices.push_back(reference_device_info());
  return list;
}

DeviceInfo reference_device_info() { return {"cpu", "CPU reference", "reference", "pumice"}; }

OpenDevice open_device(const std::string& choice, bool validate, const std::string& disable) {
  const std::scoped_lock lock(registry().mutex);
  if (registry().adopted.contains(choice)) return registry().adopted.at(choice).open(disable);
  const device::Entry entry = device::choose(choice, validate);
  const std::pair key = {entry.id, entry.is_validated};
  auto& opened = registry().opened;
  std::erase_if(opened, [](const auto& known) { return known.second.is_lost(); });
  if (!opened.contains(key)) opened.try_emplace(key, entry.open(), entry.id, entry.description);
  return opened.at(key).open(disable);
}

std::string add_device(std::shared_ptr<device::Device> device, const Description& description) {
  const std::scoped_lock lock(registry().mutex);
  const std::string id = message("adopted:{}", registry().adoptions++);
  registry().adopted.emplace(id, SharedDevice(std::move(device), id, description));
  return id;
}

void remove_device(const std::string& id) {
  const std::scoped_lock lock(registry().mutex);
  registry().adopted.erase(id);
}

}  // namespace pumice::runtime
