// Results that take long to compute, kept in a folder with one file for each.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/fingerprint.h"

namespace pumice::device {

/// Any number of threads and processes may share a folder. Nothing that goes wrong with it is an
/// error: an entry that is damaged, or that cannot be written, is one that is not there.
class DiskCache {
 public:
  /// Keeps nothing.
  DiskCache() = default;
  /// When the entries exceed `max_bytes`, those used longest ago go.
  explicit DiskCache(std::string folder, int64_t max_bytes = int64_t{1} << 30U)
      : folder_(std::move(folder)), max_bytes_(max_bytes) {}

  /// What this version of pumice stored under `key`.
  std::optional<std::string> load(const Fingerprint& key) const;
  void store(const Fingerprint& key, std::string_view bytes) const;

 private:
  void trim() const;

  std::string folder_;
  int64_t max_bytes_ = 0;
};

}  // namespace pumice::device
