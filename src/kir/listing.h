// What the printers of C-like text have in common.
#pragma once

#include <functional>
#include <string>

#include "kir/kernel.h"

namespace pumice::kir {

/// A line with `statement(place)` for each instruction, indented by `depth` and by the blocks that
/// it is in. Constants get none: they are spelled where they are used.
std::string list_statements(const Kernel& kernel, size_t depth,
                            const std::function<std::string(int)>& statement);

}  // namespace pumice::kir
