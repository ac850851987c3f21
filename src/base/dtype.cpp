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
constexpr std::array<Description, 25> descriptions = {{
    {"bool", 1},           {"int8", 1},
    {"int16", 2},          {"int32", 4},
    {"int64", 8},          {"uint8", 1},
    {"uint16", 2},         {"uint32", 4},
    {"uint64", 8},         {"float16", 2},
    {"bfloat16", 2},       {"float32", 4},
    {"float64", 8},        {"int2", 1},
    {"int4", 1},           {"uint2", 1},
    {"uint4", 1},          {"float4_e2m1fn", 1},
    {"float6_e2m3fn", 1},  {"float6_e3m2fn", 1},
    {"float8_e4m3fn", 1},  {"float8_e4m3fnuz", 1},
    {"float8_e5m2", 1},    {"float8_e5m2fnuz", 1},
    {"float8_e8m0fnu", 1},
}};
static_assert(descriptions.size() == static_cast<size_t>(DType::f8e8m0) + 1);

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
