// Files as memory.
#pragma once

#include <cstddef>
#include <filesystem>
#include <memory>
#include <span>

namespace pumice {

/// Bytes, and what keeps them alive.
struct SharedBytes {
  std::span<const std::byte> bytes;
  std::shared_ptr<const void> owner;
};

/// Maps a regular file, read-only. Throws ModelError with the reason if it cannot.
SharedBytes map_file(const std::filesystem::path& path);

}  // namespace pumice
