// OpenCL 1.2 has no command buffers, so a recording is a list of calls that each run makes anew.
#pragma once

#include "device/device.h"
#include "device/opencl/context.h"

namespace pumice::device::opencl {

std::unique_ptr<Recording> record_commands(const std::shared_ptr<Context>& context,
                                           std::span<const Command> commands, Timing timing);

}  // namespace pumice::device::opencl
