#include "base/mapped_file.h"

#ifdef _WIN32
#include <windows.h>
#else
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>
#endif

#include <cerrno>
#include <cstdint>
#include <map>
#include <mutex>
#include <system_error>

#include "base/error.h"

namespace pumice {

#ifdef _WIN32

SharedBytes map_file(const std::filesystem::path& path) {
  const auto check = [&](bool worked) {
    if (worked) return;
    const std::string reason = std::system_category().message(static_cast<int>(GetLastError()));
    fail<ModelError>("cannot read '{}': {}", path.string(), reason);
  };
  using Handle = std::unique_ptr<void, decltype(&CloseHandle)>;
  const HANDLE opened = CreateFileW(path.c_str(), GENERIC_READ, FILE_SHARE_READ | FILE_SHARE_DELETE,
                                    nullptr, OPEN_EXISTING, FILE_ATTRIBUTE_NORMAL, nullptr);
  check(opened != INVALID_HANDLE_VALUE);
  const Handle file(opened, CloseHandle);
  LARGE_INTEGER size = {};
  check(GetFileSizeEx(file.get(), &size) != 0);
  if (size.QuadPart == 0) return {};
  const Handle mapping(CreateFileMappingW(file.get(), nullptr, PAGE_READONLY, 0, 0, nullptr),
                       CloseHandle);
  check(mapping != nullptr);
  void* start = MapViewOfFile(mapping.get(), FILE_MAP_READ, 0, 0, 0);
  check(start != nullptr);
  return {{static_cast<const std::byte*>(start), static_cast<size_t>(size.QuadPart)},
          std::shared_ptr<void>(start, UnmapViewOfFile)};
}

/// Windows trims such pages from the working set by itself.
void release_pages(std::span<const std::byte> /*bytes*/) {}

#else

namespace {

/// The same advice would erase any other memory, so the mappings are listed.
struct Mappings {
  std::mutex mutex;
  std::map<const std::byte*, size_t, std::greater<> > sizes;
};

/// Never destroyed: a model may outlive the other static objects.
Mappings& mappings() {
  static auto& all = *new Mappings();
  return all;
}

SharedBytes own_mapping(void* start, size_t size) {
  const auto* first = static_cast<const std::byte*>(start);
  const std::shared_ptr<void> owner(start, [first, size](void* mapping) {
    const std::scoped_lock lock(mappings().mutex);
    mappings().sizes.erase(first);
    munmap(mapping, size);
  });
  const std::scoped_lock lock(mappings().mutex);
  mappings().sizes.emplace(first, size);
  return {{first, size}, owner};
}

}  // namespace

void release_pages(std::span<const std::byte> bytes) {
  const std::scoped_lock lock(mappings().mutex);
  const auto mapping = mappings().sizes.lower_bound(bytes.data());
  if (mapping == mappings().sizes.end()) return;
  const auto& [start, size] = *mapping;
  const size_t offset =
      reinterpret_cast<uintptr_t>(bytes.data()) - reinterpret_cast<uintptr_t>(start);
  if (offset + bytes.size() > size) return;
  const size_t before = offset % static_cast<size_t>(sysconf(_SC_PAGESIZE));
  madvise(const_cast<std::byte*>(start) + offset - before, before + bytes.size(), MADV_DONTNEED);
}

SharedBytes map_file(const std::filesystem::path& path) {
  const auto refuse = [&](const std::string& reason) {
    fail<ModelError>("cannot read '{}': {}", path.string(), reason);
  };
  // Without O_NONBLOCK, opening a named pipe would wait for a writer.
  const int file = open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (file < 0) refuse(std::generic_category().message(errno));
  struct stat status = {};
  const bool is_regular = fstat(file, &status) == 0 && S_ISREG(status.st_mode);
  const auto size = static_cast<size_t>(is_regular ? status.st_size : 0);
  void* start = size > 0 ? mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file, 0) : nullptr;
  const int error = errno;
  close(file);
  if (!is_regular) refuse(S_ISDIR(status.st_mode) ? "it is a folder" : "it is not a regular file");
  if (start == MAP_FAILED) refuse(std::generic_category().message(error));
  if (start == nullptr) return {};
  return own_mapping(start, size);
}

#endif

}  // namespace pumice
