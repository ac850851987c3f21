// A command as the OpenCL call that enqueues it.
#pragma once

#include <functional>

#include "device/device.h"
#include "device/opencl/api.h"

namespace pumice::device::opencl {

/// Does not wait. The event may be null.
using Step = std::function<cl_int(cl_command_queue, cl_event*)>;

Step step_for(const Command& command);

}  // namespace pumice::device::opencl
