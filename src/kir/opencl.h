// Prints a kernel as OpenCL C 1.2.
#pragma once

#include <cstdint>
#include <string>

#include "kir/kernel.h"

namespace pumice::kir {

/// OpenCL 1.2 has no subgroups of its own, so each vendor spells them in its own way.
enum class OpenclSubgroups : uint8_t {
  none,
  intel,   ///< cl_intel_subgroups, at the size that cl_intel_required_subgroup_size pins.
  nvidia,  ///< Warps, through inline PTX.
};

constexpr const char* opencl_entry_point = "run";

/// The parameters are the kernel's arguments, and then one uint for each that is a buffer: where
/// the argument starts in it, in units of 16 bytes.
std::string to_opencl(const Kernel& kernel, OpenclSubgroups subgroups);

}  // namespace pumice::kir
