// Exit statuses.
#pragma once

#include <cstdint>
#include <exception>
#include <new>
#include <string>

#include "pumice/error.h"

namespace pumice::cli {

/// In order of gravity.
enum class Status : uint8_t { success, difference, bad_input, device_failure };

inline Status status_for(const std::exception& error) {
  return dynamic_cast<const DeviceError*>(&error) != nullptr ? Status::device_failure
                                                             : Status::bad_input;
}

inline std::string message_for(const std::exception& error) {
  return dynamic_cast<const std::bad_alloc*>(&error) != nullptr ? "out of memory" : error.what();
}

}  // namespace pumice::cli
