// The OpenCL back end, as the rest of pumice sees it.
#pragma once

#include <memory>
#include <vector>

#include "device/description.h"
#include "device/device.h"

namespace pumice::device::opencl {

/// The devices that compile OpenCL C 1.2. Throws DeviceError, saying what to install, if there is
/// no library or no driver. They are looked for once in a process.
std::vector<Description> list_devices();

/// Opens an entry of that list.
std::shared_ptr<Device> open_device(size_t index);

}  // namespace pumice::device::opencl
