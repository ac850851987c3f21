#include "device/opencl/api.h"

#include "base/error.h"
#include "device/library.h"

namespace pumice::device::opencl {
namespace {

Api load() {
#ifdef _WIN32
  void* library = open_library({"OpenCL.dll"});
#else
  void* library = open_library(
      {"libOpenCL.so.1", "libOpenCL.so", "/System/Library/Frameworks/OpenCL.framework/OpenCL"});
#endif
  require<DeviceError>(library != nullptr,
                       "the OpenCL library is not installed. It comes with your GPU's driver; on "
                       "Debian or Ubuntu: apt install ocl-icd-libopencl1");
  const auto find = [&](const char* name) {
    void* function = find_function(library, name);
    require<DeviceError>(function != nullptr, "the OpenCL library is older than 1.2: it has no {}",
                         name);
    return function;
  };
  Api loaded;
#define PUMICE_LOAD(name) loaded.name = reinterpret_cast<decltype(Api::name)>(find("cl" #name));
  PUMICE_OPENCL_FUNCTIONS(PUMICE_LOAD)
  return loaded;
}

}  // namespace

const Api& api() {
  static const Api loaded = load();
  return loaded;
}

bool is_out_of_memory(cl_int result) {
  return result == CL_OUT_OF_HOST_MEMORY || result == CL_MEM_OBJECT_ALLOCATION_FAILURE ||
         result == CL_INVALID_BUFFER_SIZE;
}

void check(cl_int result, std::string_view doing) {
  if (result == CL_SUCCESS) return;
  require<OutOfMemoryError>(!is_out_of_memory(result), "out of {} memory while {}",
                            result == CL_OUT_OF_HOST_MEMORY ? "host" : "device", doing);
  fail<DeviceError>("OpenCL error {} while {}", result, doing);
}

}  // namespace pumice::device::opencl
