// The error for a device that its driver has given up, as after a reset.
#pragma once

#include <string_view>

#include "base/error.h"

namespace pumice::device {

[[noreturn]] inline void fail_as_lost(std::string_view when) {
  fail<DeviceError>(
      "the device was lost {}. Its Sessions and Tensors can no longer be used: make new ones",
      when);
}

}  // namespace pumice::device
