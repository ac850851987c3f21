// Tensors in files.
#pragma once

#include <filesystem>
#include <string>

#include "pumice/array.h"

#pragma GCC visibility push(default)
namespace pumice {

struct NamedArray {
  std::string name;
  Array array;
};

/// Reads an ONNX TensorProto, such as the .pb files of a test_data_set folder. The file is mapped,
/// and must not change while the array lives. Throws InputError if it is not one.
NamedArray load_onnx_tensor(const std::filesystem::path& path);

}  // namespace pumice
#pragma GCC visibility pop
