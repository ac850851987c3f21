#include "device/opencl/context.h"

#include <array>

#include "device/lost.h"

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

void Context::finish(cl_command_queue queue) {
  const cl_int result = api().Finish(queue);
  if (result == CL_SUCCESS || is_out_of_memory(result)) return check(result, "waiting for a run");
  is_lost_ = true;
  fail_as_lost(message("in a run, with OpenCL error {}", result));
}

}  // namespace pumice::device::opencl
