// What is known of a device before it is opened.
#pragma once

#include <cstdint>
#include <string>

#include "target/target.h"

namespace pumice::device {

/// In rising order of preference.
enum class DeviceKind : uint8_t { software, other, integrated, discrete };

struct Description {
  Target target;
  DeviceKind kind;
  std::string driver;
};

}  // namespace pumice::device
