// Small questions about nodes and expressions, which several passes ask.
#pragma once

#include <vector>

#include "ir/graph.h"

namespace pumice::passes {

/// Whether it is a contraction with one sum of products, and no other reduction.
bool is_single_product(const ir::Node& node);

ir::Exprs reduction_bodies(const ir::Node& node);

/// The store of `producer` that `load` reads. There must be one.
const ir::Store& store_read_by(const ir::Expr& load, const ir::Node& producer);

/// `expr` with `value` in place of the result of its node's only reduction.
ir::Expr with_result(const ir::Expr& expr, const ir::Expr& value);

/// `expr` without the conversions between float types around it.
ir::Expr without_casts(const ir::Expr& expr);

/// Whether `expr` reads memory, yet is the same on every run, whatever the sizes.
bool is_weight(const ir::Expr& expr, const std::vector<bool>& is_fixed);

}  // namespace pumice::passes
