# Parsing these headers is over a second of each file's compilation.
set(standard_headers
  <algorithm> <array> <cmath> <filesystem> <functional> <map> <memory> <mutex> <numeric> <optional>
  <set> <span> <string> <unordered_map> <variant> <vector>)

target_precompile_headers(pumice PRIVATE ${standard_headers})
if(PUMICE_BUILD_TOOLS)
  target_precompile_headers(pumice_cli PRIVATE ${standard_headers} <fmt/format.h>)
endif()
if(PUMICE_BUILD_TESTS)
  target_precompile_headers(pumice_tests PRIVATE ${standard_headers} <gtest/gtest.h>)
endif()
