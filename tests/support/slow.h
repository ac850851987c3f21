// The slow tier of the C++ tests.
#pragma once

#include <cstdlib>

namespace pumice::test {

/// `./dev test --all` sets the variable.
inline bool is_slow_tier() {
  return std::getenv("PUMICE_SLOW_TESTS") != nullptr;  // NOLINT(concurrency-mt-unsafe)
}

}  // namespace pumice::test
