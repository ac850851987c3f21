#include "device/disk_cache.h"

#include <algorithm>
#include <array>
#include <bit>
#include <filesystem>
#include <fstream>
#include <random>
#include <vector>

#include "base/integers.h"

namespace pumice::device {
namespace {

namespace fs = std::filesystem;

/// Only files that end in this are ever removed.
constexpr std::string_view extension = ".pumice";
/// Listing the folder is slow, so only one store in so many does.
constexpr size_t stores_per_trim = 64;
constexpr int64_t disk_block_bytes = 4096;

std::string hexadecimal(const Fingerprint& fingerprint) {
  constexpr std::string_view digits = "0123456789abcdef";
  std::string text;
  for (const uint8_t byte : std::bit_cast<std::array<uint8_t, sizeof(Fingerprint)>>(fingerprint))
    text += {digits[byte / 16], digits[byte % 16]};
  return text;
}

fs::path path_of(const fs::path& folder, const Fingerprint& key) {
  const Fingerprint name = Fingerprint::of(std::string_view(PUMICE_VERSION), key);
  return folder / hexadecimal(name).append(extension);
}

/// What a file starts with. Drivers crash on damaged data, so none may reach them.
std::string checksum(const Fingerprint& key, std::string_view bytes) {
  std::vector<uint64_t> words(bytes.size() / sizeof(uint64_t) + 1);
  std::ranges::copy(bytes, reinterpret_cast<char*>(words.data()));
  return hexadecimal(Fingerprint::of(key, bytes.size(), words));
}

}  // namespace

std::optional<std::string> DiskCache::load(const Fingerprint& key) const {
  if (folder_.empty()) return std::nullopt;
  const fs::path path = path_of(folder_, key);
  std::error_code ignored;
  if (!fs::is_regular_file(path, ignored)) return std::nullopt;
  // The size is that of the file as it was opened: a writer may replace it at any time.
  std::ifstream file(path, std::ios::binary | std::ios::ate);
  const int64_t size = file.tellg();
  constexpr int64_t header = 2 * sizeof(Fingerprint);
  if (size < header || size > max_bytes_) return std::nullopt;
  std::string contents(size, '\0');
  file.seekg(0).read(contents.data(), size);
  std::string bytes = contents.substr(header);
  if (!contents.starts_with(checksum(key, bytes))) return std::nullopt;
  fs::last_write_time(path, fs::file_time_type::clock::now(), ignored);
  return bytes;
}

void DiskCache::store(const Fingerprint& key, std::string_view bytes) const {
  if (folder_.empty()) return;
  std::error_code ignored;
  fs::create_directories(folder_, ignored);
  // Renaming is atomic, so nobody ever reads half an entry.
  std::random_device random;
  const fs::path draft = path_of(folder_, Fingerprint::of(key, random(), random()));
  std::ofstream file(draft, std::ios::binary);
  file << checksum(key, bytes) << bytes;
  file.close();
  if (file) fs::rename(draft, path_of(folder_, key), ignored);
  fs::remove(draft, ignored);
  if (Fingerprint::Hash()(key) % stores_per_trim == 0) trim();
}

void DiskCache::trim() const {
  struct Entry {
    fs::path path;
    fs::file_time_type used;
    int64_t bytes;
  };
  std::vector<Entry> entries;
  std::error_code failure;
  for (fs::directory_iterator file(folder_, failure); !failure && file != fs::directory_iterator();
       file.increment(failure)) {
    std::error_code gone;
    const auto bytes = static_cast<int64_t>(file->file_size(gone));
    if (gone || file->path().extension() != extension) continue;
    entries.push_back({file->path(), file->last_write_time(gone), bytes});
  }
  std::ranges::sort(entries, std::greater(), &Entry::used);
  int64_t total = 0;
  for (const Entry& entry : entries) {
    total += round_up(entry.bytes, disk_block_bytes);
    if (total > max_bytes_) fs::remove(entry.path, failure);
  }
}

}  // namespace pumice::device
