#include "device/vulkan/api.h"

#ifdef _WIN32
#include <windows.h>
#undef CreateSemaphore  // Api has a member of this name.
#else
#include <dlfcn.h>
#endif

#include "base/error.h"

namespace pumice::device::vulkan {
namespace {

/// Its entry point. It is never closed: drivers do not survive being unloaded.
void* open_loader() {
#ifdef _WIN32
  const HMODULE library =
      LoadLibraryExW(L"vulkan-1.dll", nullptr, LOAD_LIBRARY_SEARCH_DEFAULT_DIRS);
  require<DeviceError>(
      library != nullptr,
      "the Vulkan loader (vulkan-1.dll) is not installed. It comes with your GPU's driver");
  return reinterpret_cast<void*>(GetProcAddress(library, "vkGetInstanceProcAddr"));
#else
  for (const char* name :
       {"libvulkan.so.1", "libvulkan.so", "libvulkan.1.dylib", "libMoltenVK.dylib"}) {
    if (void* library = dlopen(name, RTLD_NOW | RTLD_LOCAL)) {
      return dlsym(library, "vkGetInstanceProcAddr");
    }
  }
  fail<DeviceError>(
      "the Vulkan loader (libvulkan.so.1) is not installed. Install it and your GPU's driver; on "
      "Debian or Ubuntu: apt install libvulkan1 mesa-vulkan-drivers");
#endif
}

}  // namespace

#define PUMICE_LOAD(name) name = reinterpret_cast<PFN_vk##name>(find("vk" #name));

Api::Api() : Api(reinterpret_cast<PFN_vkGetInstanceProcAddr>(open_loader())) {}

Api::Api(PFN_vkGetInstanceProcAddr entry) : GetInstanceProcAddr(entry) {
  require<DeviceError>(GetInstanceProcAddr != nullptr, "the Vulkan loader is damaged");
  const auto find = [&](const char* name) { return GetInstanceProcAddr(nullptr, name); };
  PUMICE_VULKAN_GLOBAL_FUNCTIONS(PUMICE_LOAD)
}

void Api::load(VkInstance instance) {
  const auto find = [&](const char* name) { return GetInstanceProcAddr(instance, name); };
  PUMICE_VULKAN_INSTANCE_FUNCTIONS(PUMICE_LOAD)
}

void Api::load(VkDevice device) {
  const auto find = [&](const char* name) { return GetDeviceProcAddr(device, name); };
  PUMICE_VULKAN_DEVICE_FUNCTIONS(PUMICE_LOAD)
}

void check(VkResult result, std::string_view doing) {
  if (result >= VK_SUCCESS) return;
  switch (result) {
    case VK_ERROR_OUT_OF_HOST_MEMORY: fail<OutOfMemoryError>("out of host memory while {}", doing);
    case VK_ERROR_OUT_OF_DEVICE_MEMORY:
      fail<OutOfMemoryError>("out of device memory while {}", doing);
    case VK_ERROR_DEVICE_LOST: fail<DeviceError>("the device was lost while {}", doing);
    case VK_ERROR_INCOMPATIBLE_DRIVER:
      fail<DeviceError>(
          "no Vulkan driver was found. Install your GPU's driver, or a software one; on Debian or "
          "Ubuntu: apt install mesa-vulkan-drivers");
    default: fail<DeviceError>("Vulkan error {} while {}", static_cast<int>(result), doing);
  }
}

}  // namespace pumice::device::vulkan
