# What shortens a build from nothing.

# Parsing these headers is over a second of each file's compilation.
set(standard_headers
  <algorithm> <array> <cmath> <filesystem> <functional> <map> <memory> <mutex> <numeric> <optional>
  <set> <span> <string> <unordered_map> <variant> <vector>)

target_precompile_headers(pumice PRIVATE ${standard_headers})
if(PUMICE_BUILD_TOOLS)
  # As one file, the command instantiates fmt and the JSON library once. CLI11's takes as long again.
  set_target_properties(pumice_cli PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
  set_source_files_properties(tools/arguments.cpp TARGET_DIRECTORY pumice_cli
    PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
endif()
if(PUMICE_BUILD_TESTS)
  target_precompile_headers(pumice_tests PRIVATE ${standard_headers} <gtest/gtest.h>)
endif()

# The dev preset has no build type. It optimises where tests spend their time, and not at all what
# only passes values along.
file(GLOB hot_sources src/base/*.cpp src/ir/*.cpp src/reference/*.cpp src/runtime/*.cpp)
set_source_files_properties(${hot_sources} PROPERTIES COMPILE_OPTIONS $<$<CONFIG:None>:-O1>)
if(PUMICE_BUILD_TOOLS)
  target_compile_options(pumice_cli PRIVATE $<$<CONFIG:None>:-O0>)
endif()
