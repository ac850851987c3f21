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

}  // namespace pumice::passes
