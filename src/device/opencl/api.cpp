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

void check(cl_int result, std::string_view doing) {
  switch (result) {
    case CL_SUCCESS: return;
    case CL_OUT_OF_HOST_MEMORY: fail<OutOfMemoryError>("out of host memory while {}", doing);
    case CL_INVALID_BUFFER_SIZE:
    case CL_MEM_OBJECT_ALLOCATION_FAILURE:
      fail<OutOfMemoryError>("out of device memory while {}", doing);
    default: fail<DeviceError>("OpenCL error {} while {}", result, doing);
  }
}

}  // namespace pumice::device::opencl
