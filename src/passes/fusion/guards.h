// Taking a load out from under the selects that keep it in range.
#pragma once

#include <optional>
#include <span>

#include "ir/expr.h"

namespace pumice::passes {

/// An index into `shape` that may be evaluated at any point, and equals that of `load` wherever
/// `roots` use the load. Gives nothing if that would need one of the `unknown` values.
std::optional<ir::Exprs> unguarded_index(const ir::Expr& load, const Syms& shape,
                                         const ir::Exprs& roots,
                                         const std::vector<ir::ValueId>& unknown);

}  // namespace pumice::passes
