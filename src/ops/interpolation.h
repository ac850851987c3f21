// Reading a tensor between its elements, for Resize and the sampling operators.
#pragma once

#include <functional>
#include <vector>

#include "ops/builder.h"

namespace pumice::ops {

/// One of the elements along an axis that make up a sample.
struct Tap {
  Expr index;  ///< An int32 that is in range, even if the tap does not exist.
  Expr weight;
  Expr exists = ir::boolean(true);
};

using Taps = std::vector<Tap>;

/// The weighted sum of `element` over every choice of one tap per axis.
Expr interpolate(const std::vector<Taps>& axes, const std::function<Expr(const Exprs&)>& element);

/// The weight of an element at `distance` from the sample. They are 0 from 1 and 2 on.
Expr linear_weight(const Expr& distance);
Expr cubic_weight(const Expr& distance, double coefficient);

/// `index + offset`, held within an axis of `extent`. A symbolic index stays symbolic.
Expr clamped(const Expr& index, const Sym& offset, const Sym& extent);
/// Whether `index + offset` is within such an axis.
Expr is_inside(const Expr& index, const Sym& offset, const Sym& extent);

}  // namespace pumice::ops
