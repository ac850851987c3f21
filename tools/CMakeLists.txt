file(GLOB_RECURSE cli_sources CONFIGURE_DEPENDS *.cpp)
add_executable(pumice_cli ${cli_sources})
target_include_directories(pumice_cli PRIVATE .)
target_include_directories(pumice_cli SYSTEM PRIVATE
  ${PUMICE_PNG_INCLUDE} ${PUMICE_JPEG_INCLUDE} ${PUMICE_ZLIB_INCLUDE})
target_link_libraries(pumice_cli PRIVATE
  pumice CLI11::CLI11 fmt::fmt-header-only nlohmann_json::nlohmann_json Threads::Threads
  ${PUMICE_PNG_LIBRARY} ${PUMICE_JPEG_LIBRARY} ${PUMICE_ZLIB_LIBRARY})
set_target_properties(pumice_cli PROPERTIES
  OUTPUT_NAME pumice
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set_source_files_properties(arguments.cpp PROPERTIES
  COMPILE_DEFINITIONS PUMICE_VERSION="${PROJECT_VERSION}")

# Drivers load into this process, and may need a newer libstdc++ than the one it would bring in.
if(CMAKE_SYSTEM_NAME STREQUAL "Linux")
  target_link_options(pumice_cli PRIVATE -static-libstdc++)
endif()

install(TARGETS pumice_cli)
