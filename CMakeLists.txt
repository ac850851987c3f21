cmake_minimum_required(VERSION 3.25)
set(CMAKE_BUILD_TYPE_INIT Release)
project(pumice VERSION 0.1.0 LANGUAGES CXX
  DESCRIPTION "A compiler and runtime that runs ONNX models on any Vulkan GPU")

string(COMPARE NOTEQUAL "${Python_EXECUTABLE}" "" python_was_chosen)
option(PUMICE_BUILD_PYTHON "Build the Python package, for Python_EXECUTABLE" ${python_was_chosen})
option(PUMICE_BUILD_TOOLS "Build the pumice command" ${PROJECT_IS_TOP_LEVEL})
option(PUMICE_BUILD_EXAMPLES "Build the C++ example" ${PROJECT_IS_TOP_LEVEL})
option(PUMICE_BUILD_TESTS "Build the C++ tests" ${PROJECT_IS_TOP_LEVEL})
option(PUMICE_BUILD_BENCH "Add the targets of the kernel benchmarks" ${PROJECT_IS_TOP_LEVEL})
option(PUMICE_FETCH "Fetch missing libraries from conda-forge" ${PROJECT_IS_TOP_LEVEL})
option(PUMICE_PRECOMPILE_HEADERS "Precompile the standard library's headers" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers)

include(cmake/dependencies.cmake)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.cpp)
add_library(pumice ${sources})
add_library(pumice::pumice ALIAS pumice)
target_compile_features(pumice PUBLIC cxx_std_20)
target_include_directories(pumice
  PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
  PRIVATE src)
target_include_directories(pumice SYSTEM PRIVATE
  ${PUMICE_VULKAN_INCLUDE} ${PUMICE_SPIRV_INCLUDE} ${PUMICE_VMA_INCLUDE})
set_source_files_properties(src/device/disk_cache.cpp PROPERTIES
  COMPILE_DEFINITIONS PUMICE_VERSION="${PROJECT_VERSION}")
# The first two are only headers, so whoever links the installed library needs neither.
target_link_libraries(pumice PRIVATE
  $<BUILD_INTERFACE:fmt::fmt-header-only> $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>
  Threads::Threads ${CMAKE_DL_LIBS})

if(PUMICE_BUILD_TOOLS)
  add_subdirectory(tools)
endif()
if(PUMICE_BUILD_PYTHON)
  add_subdirectory(python)
endif()
if(PUMICE_BUILD_EXAMPLES)
  add_subdirectory(examples)
endif()
if(PUMICE_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
  if(PUMICE_BUILD_TOOLS)
    add_subdirectory(fuzz)
  endif()
endif()
if(PUMICE_BUILD_BENCH)
  add_subdirectory(bench)
endif()

if(PUMICE_PRECOMPILE_HEADERS)
  include(cmake/precompile.cmake)
endif()
include(cmake/install.cmake)
