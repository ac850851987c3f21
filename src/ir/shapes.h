// Shapes whose extents are symbolic.
#pragma once

#include <span>

#include "base/sym.h"
#include "pumice/array.h"

namespace pumice::ir {

/// The index in shape `to` of the element that has `index` in shape `from`, in row-major order.
Syms reshape_index(std::span<const Sym> index, std::span<const Sym> from, std::span<const Sym> to);

/// The largest value of each extent.
Shape capacity_of(std::span<const Sym> extents);
Shape evaluate_shape(std::span<const Sym> extents, const Sizes& sizes);
Syms to_syms(std::span<const int64_t> shape);

}  // namespace pumice::ir
