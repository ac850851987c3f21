# This folder also builds alone, against an installed pumice.
cmake_minimum_required(VERSION 3.25)
project(pumice_examples LANGUAGES CXX)

if(PROJECT_IS_TOP_LEVEL)
  find_package(pumice REQUIRED)
endif()

add_executable(run_model run_model.cpp)
target_link_libraries(run_model PRIVATE pumice::pumice)
