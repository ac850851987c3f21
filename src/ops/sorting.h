// Prefix scans, sorting and searching, composed of maps and reductions. Extents may be symbolic:
// the number of steps follows from their upper bounds.
#pragma once

#include <functional>
#include <optional>

#include "ops/builder.h"

namespace pumice::ops {

/// The element of `x` in the row through `i`, at the int32 `position` along `axis`.
Expr along(const Tensor& x, const Index& i, int axis, const Expr& position);
/// What combining no elements by `op` gives.
Expr identity_of(ScalarOp op, DType dtype);

/// The running combination by `op` (add, mul, min or max) of `x` along `axis`, each element
/// included in its own result. It has the type of `x`, so widen narrow types first.
///
/// With `segments`, it starts anew wherever that changes along `axis`. They must broadcast to the
/// shape of `x`, and equal ones must be adjacent.
Tensor prefix_scan(Builder& b, ScalarOp op, const Tensor& x, int axis,
                   const std::optional<Tensor>& segments = std::nullopt);

struct SortOptions {
  bool descending = false;
  /// Keep only so many of the first positions, at most the extent of the axis. It saves work.
  std::optional<Sym> count;
};

/// The int32 positions along `axis` that put `keys` in order. Equal keys keep their order, and NaN
/// is the greatest key.
Tensor argsort(Builder& b, const Tensor& keys, int axis, const SortOptions& options = {});

/// `x` at the int32 `positions` along `axis`, which must be in range. They broadcast to the shape
/// of `x` on the other axes.
Tensor take_along(Builder& b, const Tensor& x, const Tensor& positions, int axis);

/// A binary search: the int32 number of positions below `extent` for which `is_before` holds. It
/// must hold for all of those first, and is asked only about positions in range.
Expr partition_point(const Sym& extent, const std::function<Expr(const Expr& position)>& is_before);

}  // namespace pumice::ops
