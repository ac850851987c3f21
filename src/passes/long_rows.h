// Reductions whose rows are too few and too long for one workgroup to take each.
#pragma once

#include "ir/graph.h"

namespace pumice::passes {

bool has_long_rows(const ir::Node& node);

/// Whether a node's reductions can be taken in parts: none needs another's result, and it stores
/// only what follows from their totals.
bool is_divisible(const ir::Node& node);

/// Takes apart the last inner axis if a reshape had merged it, as in a group norm. A part of a row
/// can then span the axis that memory runs along, whichever that turns out to be.
void unflatten_row(ir::Node& node);

}  // namespace pumice::passes
