// Choosing and opening a device.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "device/description.h"
#include "device/device.h"
#include "pumice/devices.h"
#include "runtime/budget.h"

namespace pumice::runtime {

/// A device, and what the compiler may use of it.
struct OpenDevice {
  std::shared_ptr<device::Device> device;
  Target target;
  DeviceInfo info;
  /// What its user's Arenas are charged to, if anything.
  std::shared_ptr<Budget> budget = {};
};

DeviceList list_devices(bool validate);
DeviceInfo reference_device_info();

/// `choice` is "vulkan:N", "opencl:N", part of a name, or empty for the best device. `disable` is
/// as for without_features. A device is opened once in a process, and shared.
OpenDevice open_device(const std::string& choice, bool validate, const std::string& disable);

/// Makes an application's device a choice for open_device, under the id that this returns.
std::string add_device(std::shared_ptr<device::Device> device,
                       const device::Description& description);
void remove_device(const std::string& id);

}  // namespace pumice::runtime
