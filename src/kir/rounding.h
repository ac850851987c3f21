// Rounding that no driver can change.
#pragma once

#include "kir/builder.h"

namespace pumice::kir {

/// The fp16 number nearest to the fp32 `value`, ties to even, as fp32. A conversion there and back
/// will not do: drivers cancel the pair, and Vulkan lets a conversion or an image's store truncate.
Value nearest_half(Value value);

}  // namespace pumice::kir
