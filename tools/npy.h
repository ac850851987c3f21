// NumPy's .npy files.
#pragma once

#include <filesystem>
#include <string_view>

#include "pumice/array.h"

namespace pumice::cli {

/// Reads versions 1 to 3, in C or Fortran order, and in either byte order. Throws InputError.
Array load_npy(const std::filesystem::path& path);

/// The same for a file's contents.
Array parse_npy(std::string_view contents);

/// NumPy has no bfloat16, so that is written as float32, which holds it exactly.
void save_npy(const std::filesystem::path& path, const Array& array);

}  // namespace pumice::cli
