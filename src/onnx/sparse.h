// ONNX's SparseTensorProto.
#pragma once

#include "onnx/tensor.h"

namespace pumice::onnx {

/// The dense tensor that it stands for, named as its values are.
NamedArray read_sparse(Bytes bytes, TensorReader& tensors);

}  // namespace pumice::onnx
