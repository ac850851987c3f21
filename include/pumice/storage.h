// Where a tensor's elements are kept on a device.
#pragma once

#include <cstdint>
#include <string>

#pragma GCC visibility push(default)
namespace pumice {

/// A texture holds four elements in each texel.
enum class Storage : uint8_t { buffer, texture2d, texture3d };

/// The enumerator's name.
std::string to_string(Storage storage);

}  // namespace pumice
#pragma GCC visibility pop
