// Copies between the caller's arrays and the memory that a device sees.
#pragma once

#include <cstddef>
#include <span>

#include "pumice/array.h"

namespace pumice {

struct Transfer {
  std::byte* to;
  const std::byte* from;
  size_t bytes;
};

/// On several threads if there is much to copy: one core moves a fraction of what the bus can.
void copy_all(std::span<const Transfer> transfers);

/// In memory of its own, which the caller of a run cannot change or free.
Array copy_of(const Array& array);

}  // namespace pumice
