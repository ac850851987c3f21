// ONNX files, from their bytes to verified primitives.
#include "pumice/graph.h"
#include "target.h"

void pumice::fuzz::read(std::string_view input) {
  parse_onnx(std::as_bytes(std::span(input))).verify();
}
