#include "onnx/upgrade.h"

#include <array>

#include "base/error.h"

namespace pumice::onnx {
namespace {

/// An attribute that became an input.
struct Move {
  std::string_view type;
  std::string_view attribute;
  size_t input;
};

constexpr auto moves = std::to_array<Move>({
    {"Clip", "min", 1},
    {"Clip", "max", 2},
    {"Reduce", "axes", 1},
    {"Slice", "starts", 1},
    {"Slice", "ends", 2},
    {"Slice", "axes", 3},
    {"Split", "split", 1},
    {"Squeeze", "axes", 1},
    {"Unsqueeze", "axes", 1},
});

Array to_array(const ops::Attribute& attribute) {
  if (const auto* one = std::get_if<int64_t>(&attribute)) return {{}, std::vector{*one}};
  if (const auto* one = std::get_if<double>(&attribute)) {
    return {{}, std::vector{static_cast<float>(*one)}};
  }
  if (const auto* list = std::get_if<std::vector<double>>(&attribute)) {
    return {{std::ssize(*list)}, std::vector<float>(list->begin(), list->end())};
  }
  const auto* list = std::get_if<std::vector<int64_t>>(&attribute);
  require(list != nullptr, "an attribute that should hold numbers does not");
  return {{std::ssize(*list)}, *list};
}

void move_attributes(ops::Model& model, ops::Operation& operation) {
  const std::string_view type = operation.type;
  for (const Move& move : moves) {
    if (move.type != (type.starts_with("Reduce") ? "Reduce" : type)) continue;
    const auto found = operation.attributes.find(move.attribute);
    if (found == operation.attributes.end()) continue;
    const std::string name = message("{}\n{}", join(operation.outputs), move.attribute);
    model.initializers.emplace(name, to_array(found->second));
    operation.inputs.resize(std::max(operation.inputs.size(), move.input + 1));
    operation.inputs[move.input] = name;
    operation.attributes.erase(found);
  }
}

}  // namespace

void upgrade(ops::Model& model, int64_t opset) {
  require<UnsupportedError>(opset >= oldest_opset && opset <= newest_opset,
                            "the model uses opset {}, but only opsets {} to {} are supported",
                            opset, oldest_opset, newest_opset);
  for (ops::Operation& operation : model.operations) {
    if (!operation.domain.empty()) continue;
    move_attributes(model, operation);
    if (opset < 13 && (operation.type == "Softmax" || operation.type == "LogSoftmax")) {
      operation.attributes.emplace("axis", int64_t{1});
      operation.attributes.emplace("to_last_axis", int64_t{1});
    }
  }
}

}  // namespace pumice::onnx
