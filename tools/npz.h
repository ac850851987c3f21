// NumPy's .npz files.
#pragma once

#include <filesystem>
#include <vector>

#include "pumice/files.h"

namespace pumice::cli {

/// Reads what numpy.savez and numpy.savez_compressed write. Throws InputError.
std::vector<NamedArray> load_npz(const std::filesystem::path& path);

}  // namespace pumice::cli
