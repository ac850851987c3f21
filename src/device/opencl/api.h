// OpenCL's functions, and ownership of what they make.
#pragma once

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include <memory>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

// clang-format off
#define PUMICE_OPENCL_FUNCTIONS(X) \
  X(BuildProgram) X(CreateBuffer) X(CreateCommandQueue) X(CreateContext) X(CreateImage) \
  X(CreateKernel) X(CreateProgramWithBinary) X(CreateProgramWithSource) X(EnqueueCopyBuffer) \
  X(EnqueueCopyBufferToImage) X(EnqueueCopyImageToBuffer) X(EnqueueFillBuffer) \
  X(EnqueueFillImage) X(EnqueueMapBuffer) X(EnqueueNDRangeKernel) X(EnqueueReadBuffer) \
  X(EnqueueReadImage) X(EnqueueUnmapMemObject) X(EnqueueWriteBuffer) X(EnqueueWriteImage) \
  X(Finish) X(GetDeviceIDs) X(GetDeviceInfo) X(GetEventProfilingInfo) X(GetPlatformIDs) \
  X(GetPlatformInfo) X(GetProgramBuildInfo) X(GetProgramInfo) X(ReleaseCommandQueue) \
  X(ReleaseContext) X(ReleaseEvent) X(ReleaseKernel) X(ReleaseMemObject) X(ReleaseProgram) \
  X(SetKernelArg)
// clang-format on

namespace pumice::device::opencl {

struct Api {
// NOLINTNEXTLINE(bugprone-macro-parentheses): it is the name of a member.
#define PUMICE_DECLARE(name) decltype(&cl##name) name = nullptr;
  PUMICE_OPENCL_FUNCTIONS(PUMICE_DECLARE)
#undef PUMICE_DECLARE
};

/// Opens the library at the first call. Throws DeviceError if there is none.
const Api& api();

bool is_out_of_memory(cl_int result);

/// Turns a failure into a DeviceError or an OutOfMemoryError that says what was being done.
void check(cl_int result, std::string_view doing);

struct Release {
  void operator()(cl_context handle) const { api().ReleaseContext(handle); }
  void operator()(cl_command_queue handle) const { api().ReleaseCommandQueue(handle); }
  void operator()(cl_mem handle) const { api().ReleaseMemObject(handle); }
  void operator()(cl_program handle) const { api().ReleaseProgram(handle); }
  void operator()(cl_kernel handle) const { api().ReleaseKernel(handle); }
  void operator()(cl_event handle) const { api().ReleaseEvent(handle); }
};

template <class Handle>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, Release>;

/// Calls a function that returns a handle, and whose last parameter takes its error.
template <class Function, class... Args>
auto create(std::string_view doing, Function function, Args... args) {
  cl_int result = CL_SUCCESS;
  Owned<decltype(function(args..., &result))> made(function(args..., &result));
  check(result, doing);
  return made;
}

/// The answer of a clGet...Info function, which is empty if the driver does not know the question.
template <class Item, class Function, class... Question>
std::vector<Item> ask_list(Function function, Question... question) {
  size_t bytes = 0;
  if (function(question..., 0, nullptr, &bytes) != CL_SUCCESS) return {};
  std::vector<Item> items(bytes / sizeof(Item));
  if (function(question..., bytes, items.data(), nullptr) != CL_SUCCESS) return {};
  return items;
}

template <class Function, class... Question>
std::string ask_text(Function function, Question... question) {
  std::vector<char> text = ask_list<char>(function, question...);
  text.push_back('\0');
  return text.data();
}

}  // namespace pumice::device::opencl
