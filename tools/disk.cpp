#include "disk.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <cerrno>
#include <fstream>
#include <random>
#include <set>

#include "text.h"

namespace pumice::cli {
namespace {

namespace fs = std::filesystem;

/// Leaves room for suffixes within the usual limit of 255.
constexpr size_t longest_stem = 200;

std::error_code last_error() { return {errno != 0 ? errno : EIO, std::generic_category()}; }

std::error_code write_parts(const fs::path& path, std::initializer_list<std::string_view> parts) {
  std::ofstream file(path, std::ios::binary);
  for (const std::string_view part : parts) file << part;
  file.close();
  return file ? std::error_code() : last_error();
}

std::error_code replace_file(const fs::path& path, std::initializer_list<std::string_view> parts) {
  const fs::path draft = path.parent_path() / fmt::format(".pumice-{:x}", std::random_device()());
  std::error_code error = write_parts(draft, parts);
  std::error_code ignored;
  if (const fs::file_status old = fs::status(path, ignored); !error && fs::exists(old))
    fs::permissions(draft, old.permissions(), ignored);
  if (!error) fs::rename(draft, path, error);
  if (error) fs::remove(draft, ignored);
  return error;
}

/// A link such as /dev/stdout stands for a file that is open already, so it is not followed.
fs::path behind_links(fs::path path) {
  constexpr int most_links = 40;
  std::error_code error;
  for (int links = 0; links < most_links && fs::is_symlink(path, error); ++links) {
    const std::string folder = fs::canonical(fs::absolute(path).parent_path(), error).string();
    if (folder == "/dev/fd" || (folder.starts_with("/proc/") && folder.ends_with("/fd"))) break;
    path = path.parent_path() / fs::read_symlink(path, error);
  }
  return path;
}

std::string harmless(const std::string& name) {
  std::string stem = name.empty() ? "_" : name.substr(0, longest_stem);
  const auto is_risky = [](unsigned char c) {
    return std::isalnum(c) == 0 && c != '.' && c != '-';
  };
  std::ranges::replace_if(stem, is_risky, '_');
  if (stem[0] == '.' || stem[0] == '-') stem[0] = '_';
  return stem;
}

}  // namespace

std::string read_file(const fs::path& path) {
  std::ifstream file(path, std::ios::binary);
  std::string contents;
  std::array<char, 65536> block = {};
  while (file) {
    file.read(block.data(), block.size());
    contents.append(block.data(), static_cast<size_t>(file.gcount()));
  }
  if (!file.eof()) fail("cannot read {}: {}", path.string(), last_error().message());
  return contents;
}

void write_file(const fs::path& path, std::initializer_list<std::string_view> parts) {
  // A rename would replace a pipe or a device, rather than write to it.
  std::error_code error;
  const fs::path file = behind_links(path);
  const fs::file_status status = fs::symlink_status(file, error);
  const bool is_special = fs::exists(status) && !fs::is_regular_file(status);
  error = is_special ? write_parts(path, parts) : replace_file(file, parts);
  if (error) fail("cannot write {}: {}", path.string(), error.message());
}

void make_folder(const fs::path& path) {
  std::error_code error;
  fs::create_directories(path, error);
  if (error) fail("cannot make the folder {}: {}", path.string(), error.message());
}

std::vector<std::string> file_stems(const std::vector<std::string>& names) {
  std::set<std::string> taken;
  const auto claim = [&](const std::string& stem) { return taken.insert(lowercase(stem)).second; };

  std::vector<std::string> stems(names.size());
  for (size_t i = 0; i < names.size(); ++i) {
    if (harmless(names[i]) == names[i] && claim(names[i])) stems[i] = names[i];
  }
  for (size_t i = 0; i < names.size(); ++i) {
    if (!stems[i].empty()) continue;
    stems[i] = harmless(names[i]);
    for (int copy = 2; !claim(stems[i]); ++copy) {
      stems[i] = fmt::format("{}-{}", harmless(names[i]), copy);
    }
  }
  return stems;
}

}  // namespace pumice::cli
