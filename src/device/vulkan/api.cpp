#include "device/vulkan/api.h"

#include "base/error.h"
#include "device/library.h"
#include "device/lost.h"

namespace pumice::device::vulkan {
namespace {

/// Its entry point.
void* open_loader() {
#ifdef _WIN32
  void* library = open_library({"vulkan-1.dll"});
  require<DeviceError>(
      library != nullptr,
      "the Vulkan loader (vulkan-1.dll) is not installed. It comes with your GPU's driver");
#else
  void* library =
      open_library({"libvulkan.so.1", "libvulkan.so", "libvulkan.1.dylib", "libMoltenVK.dylib"});
  require<DeviceError>(
      library != nullptr,
      "the Vulkan loader (libvulkan.so.1) is not installed. Install it and your GPU's driver; on "
      "Debian or Ubuntu: apt install libvulkan1 mesa-vulkan-drivers");
#endif
  return find_function(library, "vkGetInstanceProcAddr");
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
    case VK_ERROR_MEMORY_MAP_FAILED:
    case VK_ERROR_TOO_MANY_OBJECTS:
    case VK_ERROR_FRAGMENTED_POOL:
    case VK_ERROR_OUT_OF_POOL_MEMORY:
      fail<OutOfMemoryError>("the driver ran out of room while {} (Vulkan error {})", doing,
                             static_cast<int>(result));
    case VK_ERROR_DEVICE_LOST: fail_as_lost(message("while {}", doing));
    case VK_ERROR_INCOMPATIBLE_DRIVER:
      fail<DeviceError>(
          "no Vulkan driver was found. Install your GPU's driver, or a software one; on Debian or "
          "Ubuntu: apt install mesa-vulkan-drivers");
    default: fail<DeviceError>("Vulkan error {} while {}", static_cast<int>(result), doing);
  }
}

}  // namespace pumice::device::vulkan
