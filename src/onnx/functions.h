// The functions that a model defines for itself. Calls are replaced by their bodies at import.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "onnx/wire.h"
#include "ops/model.h"

namespace pumice::onnx {

/// A FunctionProto. Its nodes stay unread, since each call gives them other attributes.
struct Function {
  std::string name;  ///< As function_name gives it.
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
  std::vector<Bytes> nodes;
  std::vector<Bytes> default_attributes;
  std::vector<Bytes> opsets;
  size_t header_bytes = 0;  ///< Of all but its nodes.
};

Function read_function(Bytes bytes);

/// What a function is found by. `type` ends in ":overload" if there is one.
std::string function_name(const std::string& domain, const std::string& type);

/// Appends to `caller` the nodes and initializers of `body`, which was read from `function` for
/// `call`. No other call may have the same `number`.
void inline_call(const ops::Operation& call, const Function& function, ops::Model body,
                 int64_t number, ops::Model& caller);

}  // namespace pumice::onnx
