// What an OpenCL device offers, as a Target.
#pragma once

#include <vector>

#include "base/fingerprint.h"
#include "device/description.h"
#include "device/opencl/api.h"
#include "kir/opencl.h"

namespace pumice::device::opencl {

struct Adapter {
  cl_platform_id platform;
  cl_device_id handle;
  Description description;
  kir::OpenclSubgroups subgroups;

  /// Changes with whatever makes compiled kernels stale.
  Fingerprint fingerprint() const {
    return Fingerprint::of(description.target.name, description.driver);
  }
};

/// The devices of all platforms that compile OpenCL C 1.2. Throws DeviceError if there are none.
std::vector<Adapter> find_adapters();

}  // namespace pumice::device::opencl
