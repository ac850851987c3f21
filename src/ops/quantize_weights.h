// The option `weights`.
#pragma once

#include <set>
#include <string>

#include "ops/model.h"

namespace pumice::ops {

/// `model` with its matrices and embedding tables as `dtype` (i8 or i4) in blocks of 32, behind
/// DequantizeLinear. The nodes named in `spared` keep theirs.
Model quantize_weights(const Model& model, DType dtype, const std::set<std::string>& spared);

}  // namespace pumice::ops
