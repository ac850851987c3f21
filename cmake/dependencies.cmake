# Finds the libraries that the build needs: the system's where they are new enough, and
# conda-forge's for the rest. The library itself needs only headers.

function(pumice_check_header is_new_enough folder)
  file(STRINGS ${folder}/${header} found REGEX ${symbol} LIMIT_COUNT 1)
  if(NOT found)
    set(${is_new_enough} FALSE PARENT_SCOPE)
  endif()
endfunction()

# Finds a `header` that is new enough to have `symbol`, or adds `package` to `missing`.
function(pumice_find_header variable header symbol package)
  find_path(${variable} ${header} PATH_SUFFIXES vma VALIDATOR pumice_check_header)
  if(NOT ${variable})
    set(missing ${missing} ${package} PARENT_SCOPE)
  endif()
endfunction()

# The same for a static library, so that the command still runs on any machine it is copied to.
macro(pumice_find_archive name header symbol library package)
  pumice_find_header(PUMICE_${name}_INCLUDE ${header} ${symbol} ${package})
  find_library(PUMICE_${name}_LIBRARY
    ${CMAKE_STATIC_LIBRARY_PREFIX}${library}${CMAKE_STATIC_LIBRARY_SUFFIX})
  if(PUMICE_${name}_INCLUDE AND NOT PUMICE_${name}_LIBRARY)
    unset(PUMICE_${name}_INCLUDE CACHE)
    list(APPEND missing ${package})
  endif()
endmacro()

macro(pumice_find_package name version package)
  find_package(${name} ${version} CONFIG QUIET)
  if(NOT ${name}_FOUND)
    list(APPEND missing ${package}>=${version})
  endif()
endmacro()

# Sets `missing` to conda-forge's names for what it did not find.
macro(pumice_find_libraries)
  set(missing "")
  pumice_find_header(PUMICE_VULKAN_INCLUDE vulkan/vulkan_core.h VK_API_VERSION_1_4
    libvulkan-headers>=1.4)
  pumice_find_header(PUMICE_SPIRV_INCLUDE spirv/unified1/spirv.hpp11 CooperativeMatrixKHR
    spirv-headers>=1.4)
  pumice_find_header(PUMICE_VMA_INCLUDE vk_mem_alloc.h VMA_ALLOCATOR_CREATE_KHR_MAINTENANCE5_BIT
    vulkan-memory-allocator>=3.1)
  pumice_find_header(PUMICE_OPENCL_INCLUDE CL/cl_ext.h CL_DEVICE_SUB_GROUP_SIZES_INTEL
    opencl-headers)
  pumice_find_package(fmt 10 fmt)
  pumice_find_package(nlohmann_json 3.11 nlohmann_json)
  if(PUMICE_BUILD_TOOLS)
    pumice_find_package(CLI11 2.6 cli11)
    pumice_find_archive(PNG png.h png_image_write_to_memory png16 libpng)
    # Its later builds on conda-forge have no static library.
    pumice_find_archive(JPEG turbojpeg.h TJFLAG_LIMITSCANS turbojpeg libjpeg-turbo=3.0)
    pumice_find_archive(ZLIB zlib.h crc32_z z zlib)
  endif()
  if(PUMICE_BUILD_TESTS)
    pumice_find_package(GTest 1.12 gtest)
    pumice_find_header(PUMICE_SPIRV_TOOLS_INCLUDE spirv-tools/libspirv.h SPV_ENV_VULKAN_1_4
      spirv-tools>=2025)
  endif()
endmacro()

find_package(Threads REQUIRED)
pumice_find_libraries()

set(fetched ${PROJECT_BINARY_DIR}/fetched)
if(missing AND PUMICE_FETCH)
  find_package(Python 3.10 QUIET COMPONENTS Interpreter)
  if(Python_FOUND)
    execute_process(COMMAND ${Python_EXECUTABLE} ${PROJECT_SOURCE_DIR}/scripts/fetch.py
      ${fetched} ${missing})
    list(APPEND CMAKE_PREFIX_PATH ${fetched}/conda)
    pumice_find_libraries()
  endif()
endif()

if(missing)
  list(JOIN missing ", " missing)
  message(FATAL_ERROR "These libraries are missing or too old: ${missing}. Install them, and add "
    "their prefix to CMAKE_PREFIX_PATH. With -DPUMICE_FETCH=ON, Python 3.10 or later and a network, "
    "they are fetched from conda-forge.")
endif()
