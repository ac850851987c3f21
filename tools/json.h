// Results for programs.
#pragma once

#include <nlohmann/json.hpp>
#include <string>

#include "text.h"

namespace pumice::cli {

/// Writes an infinity or a NaN as null.
using Json = nlohmann::ordered_json;

inline std::string to_text(const Json& json) {
  // A model's names need not be valid UTF-8.
  return json.dump(2, ' ', true, Json::error_handler_t::replace);
}

inline void print_json(const Json& json) { print_line(to_text(json)); }

}  // namespace pumice::cli
