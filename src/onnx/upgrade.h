// Rewrites the operators of older opsets into the one form that their lowerings know.
#pragma once

#include <cstdint>

#include "ops/model.h"

namespace pumice::onnx {

constexpr int64_t oldest_opset = 6;
constexpr int64_t newest_opset = 29;

/// Upgrades the model's own operations, but not the graphs nested in them.
/// Throws UnsupportedError for an opset outside the range above.
void upgrade(ops::Model& model, int64_t opset);

}  // namespace pumice::onnx
