// The real Vulkan driver behind an entry point that counts calls and objects, and fails on request.
#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "device/vulkan/api.h"

namespace pumice::test {

/// Calls to `function` fail from number `first` on, counting from 0, and `times` times at most.
struct Fault {
  std::string function;
  int64_t first = 0;
  VkResult result = VK_ERROR_OUT_OF_DEVICE_MEMORY;
  int64_t times = INT64_MAX;
  /// Waiting for the whole queue then reports the same, though it does wait.
  bool spoils_draining = false;
};

/// One may exist at a time. Any thread may use its device.
class FaultyDriver {
 public:
  enum class Kind : uint8_t {
    /// As it is.
    full,
    /// A GPU with no optional feature: it is polled, and has fences and descriptors.
    bare,
    /// A GPU with them all.
    gpu,
  };

  FaultyDriver(Kind kind, bool validate, Fault fault = {});
  FaultyDriver(const FaultyDriver&) = delete;
  FaultyDriver& operator=(const FaultyDriver&) = delete;
  ~FaultyDriver();

  static PFN_vkGetInstanceProcAddr entry();
  /// A new device, for Options::device.
  std::string open();
  /// Lets go of that, and throws if validation has found anything.
  void close();

  /// Ends the fault, if it has struck.
  static void heal();
  static bool has_struck();
  /// Of the functions that can fail.
  static std::map<std::string, int64_t> calls();
  /// What has been created or allocated and not destroyed, by type. No count is zero.
  static std::map<std::string, int64_t> live_objects();

 private:
  Kind kind_;
  bool validate_;
  std::string id_;
};

}  // namespace pumice::test
