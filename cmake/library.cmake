# The static library, and the shared one made of the same objects.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.cpp)
add_library(pumice STATIC ${sources})
add_library(pumice::pumice ALIAS pumice)
target_compile_features(pumice PUBLIC cxx_std_20)
target_include_directories(pumice
  PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
  PRIVATE src)
target_include_directories(pumice SYSTEM PRIVATE
  ${PUMICE_VULKAN_INCLUDE} ${PUMICE_SPIRV_INCLUDE} ${PUMICE_VMA_INCLUDE} ${PUMICE_OPENCL_INCLUDE})
set_source_files_properties(src/device/disk_cache.cpp PROPERTIES
  COMPILE_DEFINITIONS PUMICE_VERSION="${PROJECT_VERSION}")
# The first two are only headers, so whoever links the installed library needs neither.
target_link_libraries(pumice PRIVATE
  $<BUILD_INTERFACE:fmt::fmt-header-only> $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>
  Threads::Threads ${CMAKE_DL_LIBS})

if(PUMICE_BUILD_SHARED AND NOT WIN32)
  # The headers in include/ mark what they declare as visible.
  set_target_properties(pumice PROPERTIES CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
  add_library(pumice_shared SHARED $<TARGET_OBJECTS:pumice>)
  add_library(pumice::shared ALIAS pumice_shared)
  target_compile_features(pumice_shared INTERFACE cxx_std_20)
  target_include_directories(pumice_shared INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
  target_link_libraries(pumice_shared PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
  # Options and the reports gain members, so each minor version has an ABI of its own.
  set_target_properties(pumice_shared PROPERTIES
    OUTPUT_NAME pumice EXPORT_NAME shared LINKER_LANGUAGE CXX
    VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
  if(NOT APPLE)
    set(exports ${PROJECT_SOURCE_DIR}/cmake/exports.map)
    target_link_options(pumice_shared PRIVATE LINKER:--version-script=${exports})
    set_target_properties(pumice_shared PROPERTIES LINK_DEPENDS ${exports})
  endif()
endif()
