// What a mistyped word was meant to be.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace pumice::cli {

/// Unset if none of the `known` words is near enough to be a likely guess.
std::optional<std::string> closest(std::string_view word, const std::vector<std::string>& known);

}  // namespace pumice::cli
