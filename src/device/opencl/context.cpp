#include "device/opencl/context.h"

#include <array>

namespace pumice::device::opencl {

Context::Context(Adapter adapter) : adapter_(std::move(adapter)) {
  const std::array<cl_context_properties, 3> properties = {
      CL_CONTEXT_PLATFORM, reinterpret_cast<cl_context_properties>(adapter_.platform), 0};
  handle_ = create("opening the device", api().CreateContext, properties.data(), 1,
                   &adapter_.handle, nullptr, nullptr);
  const auto make_queue = [&](cl_command_queue_properties flags) {
    return create("creating a queue", api().CreateCommandQueue, handle(), adapter_.handle, flags);
  };
  queue_ = make_queue(0);
  timed_queue_ = make_queue(CL_QUEUE_PROFILING_ENABLE);
}

}  // namespace pumice::device::opencl
