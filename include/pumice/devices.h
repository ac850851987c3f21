// The devices that a Session can run on.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#pragma GCC visibility push(default)
namespace pumice {

struct DeviceInfo {
  /// What Options::device takes: "vulkan:0", "opencl:0", or "cpu".
  std::string id;
  std::string name;
  /// "discrete", "integrated", "software", "other", or "reference" for the cpu device.
  std::string kind;
  std::string driver;
  int64_t memory_bytes = 0;
  /// Those that Options::disable can hide.
  std::vector<std::string> features;
};

struct DeviceList {
  /// The Vulkan devices, the OpenCL ones, then "cpu".
  std::vector<DeviceInfo> devices;
  /// If there is no Vulkan device: why, and what to install.
  std::string vulkan_problem;
  /// The same for OpenCL, which few machines need.
  std::string opencl_problem;
};

DeviceList devices();

}  // namespace pumice
#pragma GCC visibility pop
