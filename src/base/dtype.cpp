#include "base/dtype.h"

#include <array>

#include "base/error.h"

namespace pumice {
namespace {

struct Description {
  std::string_view name;
  size_t bytes;
};

// In the order of DType.
constexpr std::array<Description, 13> descriptions = {{
    {"bool", 1},
    {"int8", 1},
    {"int16", 2},
    {"int32", 4},
    {"int64", 8},
    {"uint8", 1},
    {"uint16", 2},
    {"uint32", 4},
    {"uint64", 8},
    {"float16", 2},
    {"bfloat16", 2},
    {"float32", 4},
    {"float64", 8},
}};

}  // namespace

size_t size_of(DType dtype) { return descriptions.at(static_cast<size_t>(dtype)).bytes; }

std::string to_string(DType dtype) {
  return std::string(descriptions.at(static_cast<size_t>(dtype)).name);
}

DType parse_dtype(std::string_view name) {
  for (size_t i = 0; i < descriptions.size(); ++i) {
    if (descriptions[i].name == name) return static_cast<DType>(i);
  }
  fail<InputError>("'{}' is not a tensor element type", name);
}

}  // namespace pumice
