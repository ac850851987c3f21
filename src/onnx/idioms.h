// Operators that mean more together than apart.
#pragma once

#include "ops/model.h"

namespace pumice::onnx {

/// Rewrites operations by what feeds them and what reads them. Every value stays defined.
void rewrite_idioms(ops::Model& model);

}  // namespace pumice::onnx
