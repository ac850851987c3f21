#include "pumice/storage.h"

#include <array>

namespace pumice {

std::string to_string(Storage storage) {
  static constexpr std::array names = {"buffer", "texture2d", "texture3d"};
  return names.at(static_cast<size_t>(storage));
}

}  // namespace pumice
