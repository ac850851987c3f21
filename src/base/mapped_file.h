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

/// If `bytes` lie in a mapped file, takes their pages out of the process's memory until they are
/// read again. Other memory is left alone.
void release_pages(std::span<const std::byte> bytes);

}  // namespace pumice
