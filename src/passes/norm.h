// Recognising a layer norm or an RMS norm, however it was spelled.
#pragma once

#include <optional>

#include "ir/graph.h"

namespace pumice::passes {

/// `(x - mean) * scale * gain + shift`, or the same without the mean.
struct Norm {
  ir::Expr x;
  std::optional<ir::Expr> mean;  ///< This and `scale` are of the reductions' results alone.
  ir::Expr scale = ir::Expr::number(1, DType::f32);
  ir::Expr gain = scale;
  ir::Expr shift = ir::Expr::number(0, DType::f32);
};

/// `y` is an element that `node` stores.
std::optional<Norm> read_norm(const ir::Node& node, const ir::Expr& y,
                              const std::vector<bool>& is_fixed);

}  // namespace pumice::passes
