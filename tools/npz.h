// NumPy's .npz files.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "pumice/files.h"

namespace pumice::cli {

/// Reads what numpy.savez and numpy.savez_compressed write. Throws InputError.
std::vector<NamedArray> load_npz(const std::filesystem::path& path);
/// The same for the contents of a file that messages call `source`.
std::vector<NamedArray> parse_npz(std::string_view file, const std::string& source);

}  // namespace pumice::cli
