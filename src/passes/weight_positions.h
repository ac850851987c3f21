// A contraction's right operand, numbered as its kernel walks it: [batch, column, depth].
#pragma once

#include "kernels/contraction.h"

namespace pumice::passes {

class WeightPositions {
 public:
  explicit WeightPositions(const ir::Node& node) : contraction_(node) {}

  Syms shape() const;
  /// The position of the point that the node's own variables name.
  Syms own() const;
  /// `expr`, which is in the node's variables, at `position`. Zero where that is padding.
  ir::Expr at(const ir::Expr& expr, const Syms& position) const;

 private:
  std::vector<const kernels::Traversal*> parts() const {
    return {&contraction_.batch, &contraction_.columns, &contraction_.depth};
  }

  kernels::Contraction contraction_;
};

/// Adds to `packings` a node that writes `weights`, which are in the variables of `node`, as
/// `stored` and in `layout`. Returns their load.
ir::Expr reorder_weights(ir::Graph& graph, const ir::Node& node, const ir::Expr& weights,
                         DType stored, const ir::Layout& layout, std::vector<ir::Node>& packings);

}  // namespace pumice::passes
