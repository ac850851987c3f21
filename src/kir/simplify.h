// Local identities. Drivers know most of them too; we need them first, to see that a guard is
// always true, or that fp16 words can go from a load to a fragment untouched.
#pragma once

#include <optional>

#include "kir/builder.h"

namespace pumice::kir {

/// Something cheaper that equals `instruction` of `operands`.
std::optional<Value> simplify(const Instruction& instruction, const Values& operands);

}  // namespace pumice::kir
