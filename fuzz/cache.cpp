// The disk cache's files. Whatever has become of one, it gives back what was stored, or nothing.
#include <filesystem>
#include <fstream>
#include <iterator>
#include <random>

#include "base/error.h"
#include "device/disk_cache.h"
#include "target.h"

namespace {

namespace fs = std::filesystem;
using pumice::invariant;

/// A cache with one entry, in a folder that goes when the fuzzer ends.
class Entry {
 public:
  Entry() = default;
  Entry(const Entry&) = delete;
  Entry& operator=(const Entry&) = delete;
  ~Entry() {
    std::error_code ignored;
    fs::remove_all(folder_, ignored);
  }

  /// Gives the file that holds `bytes`.
  std::string store(std::string_view bytes) const {
    cache_.store(key_, bytes);
    invariant(cache_.load(key_) == bytes, "an entry does not read back");
    std::ifstream file(path(), std::ios::binary);
    return {std::istreambuf_iterator<char>(file), {}};
  }

  std::optional<std::string> load(std::string_view file) const {
    std::ofstream(path(), std::ios::binary) << file;
    return cache_.load(key_);
  }

 private:
  fs::path path() const { return *fs::directory_iterator(folder_); }

  fs::path folder_ =
      fs::temp_directory_path() / ("pumice-fuzz-" + std::to_string(std::random_device()()));
  pumice::device::DiskCache cache_{folder_.string()};
  pumice::Fingerprint key_ = pumice::Fingerprint::of(1);
};

/// A fuzzer seldom finds a checksum, so the input damages a valid file. An edit is four bytes: a
/// place, how many bytes to remove there, and a byte to insert and how often.
std::string edited(std::string file, std::string_view edits) {
  for (; edits.size() >= 4; edits.remove_prefix(4)) {
    const auto number = [&](size_t i) { return static_cast<uint8_t>(edits[i]); };
    file.replace(number(0) * file.size() / UINT8_MAX, number(1), number(3), edits[2]);
  }
  return file;
}

}  // namespace

void pumice::fuzz::read(std::string_view input) {
  static const Entry entry;
  const std::string valid = entry.store(input);
  const std::string damaged = edited(valid, input.substr(0, 4 * (1 + input.size() % 4)));
  // Either may be another valid file, since libFuzzer learns checksums from comparisons.
  for (const std::string_view file : {std::string_view(damaged), input}) {
    const std::optional<std::string> loaded = entry.load(file);
    invariant(!loaded || entry.store(*loaded) == file, "a file that no store writes was accepted");
  }
}
