// Sizes to try an operator at. Lowering decides by example whatever it cannot prove, and the graph
// builder has no inputs yet to serve as one.
#pragma once

#include <vector>

#include "ops/point.h"

namespace pumice::drafting {

/// A size for each variable of `point`: as in `preferred`, or else one that suits most operators.
Sizes likeliest_sizes(const ops::Point& point, const Sizes& preferred);

/// Others, for an operator that asks more of a size, such as that it equal a weight's.
std::vector<Sizes> other_sizes(const ops::Point& point, const Sizes& likeliest);

/// The least and the greatest sizes that lowering is asked about.
std::vector<Sizes> extreme_sizes(const ops::Point& point);

/// `point` ready to be lowered at `sizes`. Each variable ranges as widely as is safe, but a size of
/// 1 becomes that constant, as lowering requires.
ops::Point at_sizes(ops::Point point, const Sizes& sizes);

/// The same with the variables that a Session would have at `sizes`.
ops::Point in_buckets(ops::Point point, const Sizes& sizes);

}  // namespace pumice::drafting
