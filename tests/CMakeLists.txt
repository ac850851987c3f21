find_package(GTest REQUIRED)
find_path(PUMICE_SPIRV_TOOLS_INCLUDE spirv-tools/libspirv.h REQUIRED)
find_library(PUMICE_SPIRV_TOOLS SPIRV-Tools-shared REQUIRED)

set(PUMICE_TEST_FILES *.cpp CACHE STRING "A pattern for the C++ tests to build")
file(GLOB_RECURSE test_sources CONFIGURE_DEPENDS ${PUMICE_TEST_FILES})
add_executable(pumice_tests ${test_sources})
target_include_directories(pumice_tests PRIVATE . ${PROJECT_SOURCE_DIR}/src)
target_include_directories(pumice_tests SYSTEM PRIVATE ${PUMICE_SPIRV_TOOLS_INCLUDE})
target_link_libraries(pumice_tests PRIVATE
  pumice GTest::gtest_main Threads::Threads ${PUMICE_SPIRV_TOOLS})

# Optimising the tests takes longer than running them.
target_compile_options(pumice_tests PRIVATE -O0)
# A prebuilt GoogleTest may need a newer libstdc++ than the compiler's. That one lies beside it,
# where the executable's run path finds it.
target_link_options(pumice_tests PRIVATE LINKER:--allow-shlib-undefined)

# One process for all, so that the device is opened once.
add_test(NAME pumice_tests COMMAND pumice_tests --gtest_brief=1)
