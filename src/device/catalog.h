// The devices of every back end, and the choice among them.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "device/description.h"
#include "device/device.h"

namespace pumice::device {

struct Entry {
  std::string id;  ///< Such as "vulkan:0".
  Description description;
  /// Whether `open` gives a device whose every call is validated.
  bool is_validated;
  std::function<std::shared_ptr<Device>()> open;
};

/// One back end's devices.
struct Listing {
  std::vector<Entry> entries;
  std::string problem;  ///< If there are none: why, and what to install.
};

Listing list_vulkan(bool validate);
Listing list_opencl();

/// `choice` is an id, a back end's name, part of a device's name, or empty for the best device.
/// OpenCL is not loaded if Vulkan has the answer.
Entry choose(const std::string& choice, bool validate);

}  // namespace pumice::device
