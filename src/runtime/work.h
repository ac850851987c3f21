// How much a kernel has to do.
#pragma once

#include <functional>

#include "ir/graph.h"
#include "target/target.h"

namespace pumice::runtime {

/// The points of some axes, at whichever sizes are meant.
using CountPoints = std::function<double(const ir::Axes&)>;

/// Of its products. Other nodes have none.
double flops_of(const ir::Node& node, const CountPoints& points);

/// The share of a submit that it takes at its largest sizes: see device::Dispatch::load.
double load_of(const ir::Node& node, const Target& target);

}  // namespace pumice::runtime
