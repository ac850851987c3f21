// Indices that a model holds as constants. Exporters write views, such as an arange, as gathers.
#pragma once

#include "ops/builder.h"

namespace pumice::ops {

/// `indices(position)` as a coordinate that needs no check, if it is known to be below `extent`
/// wherever `position` may be. Where it is affine in the position, it needs no load either.
std::optional<Expr> known_index(Builder& b, const Tensor& indices, const Index& position,
                                const Sym& extent);

}  // namespace pumice::ops
