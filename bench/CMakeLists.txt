add_executable(tile_sweep EXCLUDE_FROM_ALL tile_sweep.cpp)
target_include_directories(tile_sweep PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(tile_sweep PRIVATE pumice)
target_link_options(tile_sweep PRIVATE -static-libstdc++ -static-libgcc)
