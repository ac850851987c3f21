cmake_minimum_required(VERSION 3.25)
project(pumice VERSION 0.1.0 LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers)

find_package(Threads REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_path(PUMICE_VULKAN_INCLUDE vulkan/vulkan_core.h REQUIRED)
find_path(PUMICE_SPIRV_INCLUDE spirv/unified1/spirv.hpp11 REQUIRED)
find_path(PUMICE_VMA_INCLUDE vk_mem_alloc.h PATH_SUFFIXES vma REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.cpp)
add_library(pumice ${sources})
target_include_directories(pumice PUBLIC include PRIVATE src)
target_include_directories(pumice SYSTEM PRIVATE
  ${PUMICE_VULKAN_INCLUDE} ${PUMICE_SPIRV_INCLUDE} ${PUMICE_VMA_INCLUDE})
target_link_libraries(pumice PRIVATE
  fmt::fmt-header-only nlohmann_json::nlohmann_json Threads::Threads ${CMAKE_DL_LIBS})

foreach(part tools python tests bench)
  if(EXISTS ${PROJECT_SOURCE_DIR}/${part}/CMakeLists.txt)
    add_subdirectory(${part})
  endif()
endforeach()
