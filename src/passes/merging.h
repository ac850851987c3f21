// What every pass that merges nodes has to keep to.
#pragma once

#include "ir/graph.h"
#include "target/target.h"

namespace pumice::passes {

/// Merging gives a kernel no more results than this, to bound its code.
constexpr size_t max_stores = 8;

/// The values that one kernel may load and store.
size_t max_tensors(const Target& target);
bool fits_bindings(const ir::Node& node, const Target& target);

/// Notes that `node` now computes some of `other` too.
void add_sources(ir::Node& node, const ir::Node& other);

}  // namespace pumice::passes
