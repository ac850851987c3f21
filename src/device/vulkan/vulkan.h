// The Vulkan back end, as the rest of pumice sees it.
#pragma once

#include <memory>
#include <vector>

#include "device/description.h"
#include "device/device.h"

namespace pumice::device::vulkan {

/// The devices that have Vulkan 1.1 and a compute queue. Throws DeviceError, saying what to
/// install, if there is no loader or no driver. They are looked for once in a process.
std::vector<Description> list_devices(bool validate);

/// Opens an entry of that list. With `validate`, any message of the Khronos validation layer,
/// synchronization included, becomes a DeviceError.
std::shared_ptr<Device> open_device(size_t index, bool validate);

}  // namespace pumice::device::vulkan
