// What every pass that merges nodes has to keep to.
#pragma once

#include "ir/graph.h"
#include "target/target.h"

namespace pumice::passes {

/// Merging gives a kernel no more results than this, to bound its code.
constexpr size_t max_stores = 8;

/// Each product multiplies the sums that a subgroup holds, and so shrinks its tile.
constexpr int max_products = 3;

/// What an H100 loads in the 2.3 us of a dispatch.
constexpr int64_t dispatch_loads = 5'000'000;

/// A contraction reads each element of an operand once per tile of the other, of about this width.
constexpr int usual_tile_width = 32;

/// The values that one kernel may load and store.
size_t max_tensors(const Target& target);
/// Whether those of `node` are few enough, with room for so many `more`.
bool fits_bindings(const ir::Node& node, const Target& target, size_t more = 0);

/// Notes that `node` now computes some of `other` too.
void add_sources(ir::Node& node, const ir::Node& other);

}  // namespace pumice::passes
