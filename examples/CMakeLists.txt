# This folder also builds alone, against an installed pumice.
cmake_minimum_required(VERSION 3.25)
project(pumice_examples LANGUAGES C CXX)

if(PROJECT_IS_TOP_LEVEL)
  find_package(pumice REQUIRED)
endif()
set(PUMICE_LIBRARY pumice::pumice CACHE STRING "What the examples link: this, or pumice::shared")
find_path(PUMICE_VULKAN_INCLUDE vulkan/vulkan_core.h)

# Each file is a program. Those with "vulkan" in their name need Vulkan's headers, and dlopen.
file(GLOB programs CONFIGURE_DEPENDS *.c *.cpp)
if(NOT PUMICE_VULKAN_INCLUDE OR WIN32)
  list(FILTER programs EXCLUDE REGEX "vulkan[^/]*$")
endif()
foreach(source IN LISTS programs)
  cmake_path(GET source STEM name)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE ${PUMICE_LIBRARY})
  if(name MATCHES "vulkan")
    target_include_directories(${name} SYSTEM PRIVATE ${PUMICE_VULKAN_INCLUDE})
    target_link_libraries(${name} PRIVATE ${CMAKE_DL_LIBS})
  endif()
endforeach()
