// Reading and writing files. Failures are InputErrors that name the file.
#pragma once

#include <filesystem>
#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

namespace pumice::cli {

std::string read_file(const std::filesystem::path& path);

/// The file appears whole or not at all.
void write_file(const std::filesystem::path& path, std::initializer_list<std::string_view> parts);

/// With its parents.
void make_folder(const std::filesystem::path& path);

/// A harmless file name, without an extension, for each of a model's names. They differ from each
/// other even if case is ignored, and a name that is already harmless is kept where it can be.
std::vector<std::string> file_stems(const std::vector<std::string>& names);

}  // namespace pumice::cli
