// What is known of particular devices and drivers, beyond what they report.
#pragma once

#include <array>
#include <cstdint>

#include "target/target.h"

namespace pumice {

/// By PCI number.
enum class Vendor : uint16_t {
  other = 0,
  amd = 0x1002,
  nvidia = 0x10de,
  qualcomm = 0x5143,
  intel = 0x8086,
};

/// The vendor of that number, which may be too large for a PCI number.
inline Vendor vendor_of(uint32_t number) {
  return number <= UINT16_MAX ? static_cast<Vendor>(number) : Vendor::other;
}

/// All are Vulkan drivers but `opencl`, which stands for any of that API.
enum class Driver : uint8_t { other, moltenvk, nvidia, turnip, opencl };

/// What tells the affected devices apart.
struct Identity {
  Vendor vendor = Vendor::other;
  Driver driver = Driver::other;
  uint32_t device = 0;                  ///< The vendor's number for it.
  std::array<uint32_t, 3> vulkan = {};  ///< The driver's version of Vulkan.
  uint32_t least_subgroup_size = 0;
  uint32_t warps_per_unit = 0;  ///< Of NVIDIA's.
  bool has_mixed_dot = false;   ///< An instruction that multiplies signed by unsigned bytes.
};

/// `target`, with the workaround of each quirk that such a device has. No other code asks who made
/// a device.
Target with_quirks(Target target, const Identity& identity);

}  // namespace pumice
