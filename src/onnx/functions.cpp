#include "onnx/functions.h"

#include <set>

#include "base/error.h"
#include "onnx/wiring.h"

namespace pumice::onnx {

Function read_function(Bytes bytes) {
  Function function;
  std::string domain;
  std::string overload;
  for (Message message(bytes); const auto field = message.next();) {
    switch (field->number()) {
      case 1: function.name = field->text(); break;
      case 4: function.inputs.push_back(field->text()); break;
      case 5: function.outputs.push_back(field->text()); break;
      case 7: function.nodes.push_back(field->bytes()); break;
      case 9: function.opsets.push_back(field->bytes()); break;
      case 10: domain = field->text(); break;
      case 11: function.default_attributes.push_back(field->bytes()); break;
      case 13: overload = field->text(); break;
      default: break;
    }
  }
  function.header_bytes = bytes.size();
  for (const Bytes node : function.nodes) function.header_bytes -= node.size();
  function.name = function_name(domain, function.name + (overload.empty() ? "" : ":" + overload));
  return function;
}

std::string function_name(const std::string& domain, const std::string& type) {
  return domain.empty() || domain == "ai.onnx" ? type : domain + "::" + type;
}

void inline_call(const ops::Operation& call, const Function& function, ops::Model body,
                 int64_t number, ops::Model& caller) {
  require(call.inputs.size() <= function.inputs.size() &&
              call.outputs.size() <= function.outputs.size(),
          "the function has {} inputs and {} outputs, but the call has {} and {}",
          function.inputs.size(), function.outputs.size(), call.inputs.size(), call.outputs.size());
  std::set<std::string> left_out = {""};
  for (size_t i = 0; i < function.inputs.size(); ++i) {
    if (i >= call.inputs.size() || call.inputs[i].empty()) left_out.insert(function.inputs[i]);
  }
  constexpr size_t shown_bytes = 64;
  const std::string prefix = message("{}#{}/", call.type.substr(0, shown_bytes), number);
  const auto inner = [&](const std::string& name) {
    return left_out.contains(name) ? "" : prefix + name;
  };
  // An Identity costs nothing, and serves a function that returns an input, or one value twice.
  const auto connect = [&](const std::string& from, const std::string& to) {
    if (!to.empty()) caller.operations.push_back({"Identity", "", call.name, {from}, {to}});
  };

  rename_values(body, inner);
  for (size_t i = 0; i < call.inputs.size(); ++i) {
    connect(call.inputs[i], inner(function.inputs[i]));
  }
  caller.initializers.merge(body.initializers);
  for (ops::Operation& node : body.operations) {
    node.name = call.name + "/" + node.name;
    caller.operations.push_back(std::move(node));
  }
  for (size_t i = 0; i < call.outputs.size(); ++i) {
    connect(inner(function.outputs[i]), call.outputs[i]);
  }
}

}  // namespace pumice::onnx
