// The formats that are worth considering for a value.
#pragma once

#include <optional>
#include <vector>

#include "ir/format.h"
#include "kernels/requirements.h"

namespace pumice::passes {

using Formats = std::vector<ir::Format>;

/// Along each axis, whole or in one of `packs`.
Formats buffer_formats(const ir::Type& type, const std::vector<int64_t>& packs);

/// With texels along each axis, as far as the device's images can hold the value so. Prepacked
/// weights keep their order.
Formats texture_formats(const ir::Value& value, const Limits& limits);

/// The layouts that the back end requires of `operand`, in each storage that can hold them.
Formats required_formats(const kernels::Operand& operand, const ir::Type& type,
                         const Limits& limits);

/// The format in which a kernel takes a value that has `format`: that one if it can, and otherwise
/// one to convert to or from.
ir::Format format_taken(const kernels::Operand& operand, const ir::Value& value,
                        const ir::Format& format, const Sym& texel_variable, const Limits& limits);

}  // namespace pumice::passes
