find_package(GTest REQUIRED)
find_path(PUMICE_SPIRV_TOOLS_INCLUDE spirv-tools/libspirv.h REQUIRED)
find_library(PUMICE_SPIRV_TOOLS SPIRV-Tools-shared REQUIRED)

# The compiler's fuzzer uses these too.
set(target_sources support/runnable.cpp support/targets.cpp)
add_library(invented_targets STATIC ${target_sources})
target_include_directories(invented_targets PUBLIC . ${PROJECT_SOURCE_DIR}/src)
target_include_directories(invented_targets SYSTEM PUBLIC ${PUMICE_SPIRV_TOOLS_INCLUDE})
target_link_libraries(invented_targets PUBLIC pumice ${PUMICE_SPIRV_TOOLS})
# A prebuilt library may need a newer libstdc++ than the compiler's. That one lies beside it, where
# the executable's run path finds it.
target_link_options(invented_targets PUBLIC LINKER:--allow-shlib-undefined)

set(PUMICE_TEST_FILES *.cpp CACHE STRING "A pattern for the C++ tests to build")
file(GLOB_RECURSE test_sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}
  ${PUMICE_TEST_FILES})
list(REMOVE_ITEM test_sources ${target_sources})
add_executable(pumice_tests ${test_sources})
target_link_libraries(pumice_tests PRIVATE invented_targets GTest::gtest_main Threads::Threads)
# Optimising the tests takes longer than running them.
target_compile_options(pumice_tests PRIVATE -O0)

# One process for all, so that the device is opened once.
add_test(NAME pumice_tests COMMAND pumice_tests --gtest_brief=1)
