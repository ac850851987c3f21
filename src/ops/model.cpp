#include "ops/model.h"

#include <algorithm>
#include <array>

#include "base/error.h"
#include "base/lists.h"

namespace pumice::ops {
namespace {

/// TensorProto.DataType, in order.
constexpr auto type_names = std::to_array<std::string_view>({
    "undefined",
    "float32",
    "uint8",
    "int8",
    "uint16",
    "int16",
    "int32",
    "int64",
    "string",
    "bool",
    "float16",
    "float64",
    "uint32",
    "uint64",
    "complex64",
    "complex128",
    "bfloat16",
    "float8_e4m3fn",
    "float8_e4m3fnuz",
    "float8_e5m2",
    "float8_e5m2fnuz",
    "uint4",
    "int4",
    "float4_e2m1fn",
    "float8_e8m0fnu",
    "uint2",
    "int2",
    "float6_e2m3fn",
    "float6_e3m2fn",
});

}  // namespace

std::string qualified_type(const Operation& operation) {
  return operation.domain.empty() ? operation.type : operation.domain + "::" + operation.type;
}

std::vector<const Model*> bodies_of(const Operation& operation) {
  std::vector<const Model*> bodies;
  for (const auto& [name, attribute] : operation.attributes) {
    const auto* body = std::get_if<std::shared_ptr<const Model>>(&attribute);
    if (body != nullptr) bodies.push_back(body->get());
  }
  return bodies;
}

DType dtype_from_onnx(int64_t code) {
  require(code > 0, "a tensor has no element type");
  require<UnsupportedError>(code < std::ssize(type_names), "element type {} is not supported",
                            code);
  try {
    return parse_dtype(type_names[code]);
  } catch (const InputError&) {
    fail<UnsupportedError>("{} tensors are not supported", type_names[code]);
  }
}

int64_t onnx_code_of(DType dtype) {
  const int64_t code = std::ranges::find(type_names, to_string(dtype)) - type_names.begin();
  invariant(code < std::ssize(type_names), "ONNX has no {}", dtype);
  return code;
}

std::string describe(const Port& port) {
  const std::string dtype = port.dtype ? to_string(*port.dtype) : "";
  if (!port.shape) return dtype + "[...]";
  return dtype + to_text(map_each(*port.shape, [](const Dimension& axis) {
           return axis.size ? to_text(*axis.size) : axis.name.empty() ? "?" : axis.name;
         }));
}

}  // namespace pumice::ops
