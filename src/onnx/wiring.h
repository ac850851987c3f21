// The names that connect a model's nodes.
#pragma once

#include "ops/model.h"

namespace pumice::onnx {

/// Checks that each name is defined once and each use has a definition, and puts producers before
/// consumers: edited models are often out of order. Throws ModelError, for a cycle too.
void check_and_sort(ops::Model& model);

}  // namespace pumice::onnx
