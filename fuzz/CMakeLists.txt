# With the `fuzz` preset these are libFuzzer's programs. Otherwise blind.cpp drives them.
add_library(fuzz_entry OBJECT entry.cpp)
target_include_directories(fuzz_entry PUBLIC ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(fuzz_entry PUBLIC pumice)
if(CMAKE_CXX_FLAGS MATCHES "fuzzer-no-link")
  target_link_options(fuzz_entry INTERFACE -fsanitize=fuzzer)
else()
  target_sources(fuzz_entry PRIVATE blind.cpp)
endif()

foreach(parser cache compiler layout npy onnx)
  add_executable(fuzz_${parser} ${parser}.cpp)
  target_link_libraries(fuzz_${parser} PRIVATE fuzz_entry)
endforeach()

add_library(onnx_mutator OBJECT onnx_mutator.cpp protobuf.cpp)
target_link_libraries(onnx_mutator PRIVATE fuzz_entry)
target_link_libraries(fuzz_onnx PRIVATE onnx_mutator)
target_link_libraries(fuzz_compiler PRIVATE onnx_mutator invented_targets)

set(tools ${PROJECT_SOURCE_DIR}/tools)
target_sources(fuzz_npy PRIVATE
  ${tools}/npy.cpp ${tools}/npz.cpp ${tools}/disk.cpp ${tools}/elements.cpp ${tools}/text.cpp)
target_include_directories(fuzz_npy PRIVATE ${tools})
target_include_directories(fuzz_npy SYSTEM PRIVATE ${PUMICE_ZLIB_INCLUDE})
target_link_libraries(fuzz_npy PRIVATE fmt::fmt-header-only Threads::Threads ${PUMICE_ZLIB_LIBRARY})
