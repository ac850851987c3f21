// Checking an error's type and its message together.
#pragma once

#include <gtest/gtest.h>

#include <string_view>

namespace pumice::test {

/// Whether `action` throws an `E` whose message holds `text`.
template <class E, class Action>
testing::AssertionResult fails_with(std::string_view text, const Action& action) {
  try {
    action();
  } catch (const E& error) {
    if (std::string_view(error.what()).find(text) != std::string_view::npos) {
      return testing::AssertionSuccess();
    }
    return testing::AssertionFailure() << "the message is: " << error.what();
  }
  return testing::AssertionFailure() << "nothing was thrown";
}

}  // namespace pumice::test
