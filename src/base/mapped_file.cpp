#include "base/mapped_file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

#include "base/error.h"

namespace pumice {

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
  return {{static_cast<const std::byte*>(start), size},
          std::shared_ptr<void>(start, [size](void* mapping) { munmap(mapping, size); })};
}

}  // namespace pumice
