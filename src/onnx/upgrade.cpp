#include "onnx/upgrade.h"

#include <algorithm>
#include <array>

#include "base/error.h"
#include "base/lists.h"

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
    {"DFT", "axis", 2},
    {"Dropout", "ratio", 1},
    {"Pad", "pads", 1},
    {"Pad", "value", 2},
    {"Reduce", "axes", 1},
    {"Slice", "starts", 1},
    {"Slice", "ends", 2},
    {"Slice", "axes", 3},
    {"Split", "split", 1},
    {"Squeeze", "axes", 1},
    {"TopK", "k", 1},
    {"Unsqueeze", "axes", 1},
    {"Upsample", "scales", 1},
});

/// The operators that were defined anew by opset 6. An older model can use only the others.
constexpr std::string_view redefined =
    " Abs Add BatchNormalization Cast Ceil Clip Concat Div Dropout Elu Exp Floor GRU Gemm "
    "GlobalLpPool HardSigmoid InstanceNormalization LeakyRelu Log LpPool Max Mean Min Mul Neg "
    "PRelu Pad Reciprocal Relu Reshape Selu Sigmoid Split Sqrt Sub Sum Tanh Tile ";

Array to_array(const ops::Attribute& attribute) {
  if (const auto* one = std::get_if<int64_t>(&attribute)) return {Shape(), std::vector{*one}};
  if (const auto* one = std::get_if<double>(&attribute)) {
    return {Shape(), std::vector{static_cast<float>(*one)}};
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

/// Spells out what an older opset did by default, or by another name.
void keep_old_meaning(ops::Operation& operation, int64_t opset) {
  const std::string& type = operation.type;
  auto& attributes = operation.attributes;
  if (opset < 13 && (type == "Softmax" || type == "LogSoftmax" || type == "Hardmax")) {
    attributes.emplace("axis", int64_t{1});
    attributes.emplace("to_last_axis", int64_t{1});
  } else if (type == "Upsample" || (opset < 11 && type == "Resize")) {
    if (operation.inputs.size() == 2) operation.inputs.insert(operation.inputs.begin() + 1, "");
    attributes.emplace("coordinate_transformation_mode", "asymmetric");
    attributes.emplace("nearest_mode", "floor");
    attributes.emplace("ceil_when_shrinking", int64_t{1});
  } else if (opset < 16 && type == "RoiAlign") {
    attributes.emplace("coordinate_transformation_mode", "output_half_pixel");
  } else if (opset < 20 && type == "GridSample" && attributes.contains("mode")) {
    auto* mode = std::get_if<std::string>(&attributes.at("mode"));
    if (mode != nullptr && mode->starts_with("bi")) mode->erase(0, 2);
  } else if (opset < 21 && type == "GroupNormalization") {
    attributes.emplace("parameters_per_group", int64_t{1});
  } else if (opset < 29 && type == "HammingWindow") {
    attributes.emplace("alpha", 25.0 / 46);
    attributes.emplace("beta", 21.0 / 46);
  } else if (opset < 24 && (type == "Cast" || type == "CastLike")) {
    attributes.emplace("infinity_overflows", int64_t{1});
  } else if (opset < 11 && type == "OneHot") {
    attributes.emplace("negative_is_off", int64_t{1});
  } else if (opset < 10 && type == "Dropout") {
    attributes.emplace("mask_like_input", int64_t{1});
  } else if (opset < 7 && type == "PRelu") {
    attributes.emplace("per_channel", int64_t{1});
  }
}

/// Refuses what opset 7 dropped.
void require_still_defined(const ops::Operation& operation) {
  const auto is_test = operation.attributes.find("is_test");
  const auto* flag =
      is_test == operation.attributes.end() ? nullptr : std::get_if<int64_t>(&is_test->second);
  const bool trains = operation.type == "Dropout" && (flag == nullptr || *flag == 0);
  require<UnsupportedError>(!trains && operation.type != "Upsample",
                            "node '{}': this form of {} is supported only from opset 7 on",
                            operation.name, operation.type);
}

}  // namespace

void upgrade(ops::Model& model, int64_t opset) {
  const bool is_unchanged =
      opset >= 1 && std::ranges::none_of(model.operations, [](const ops::Operation& operation) {
        return redefined.find(" " + operation.type + " ") != std::string_view::npos;
      });
  require<UnsupportedError>((opset >= oldest_opset || is_unchanged) && opset <= newest_opset,
                            "the model uses opset {}, but only opsets {} to {} are supported",
                            opset, oldest_opset, newest_opset);
  for (ops::Operation& operation : model.operations) {
    if (!operation.domain.empty()) continue;
    if (opset < 7) require_still_defined(operation);
    if (opset < 20 && operation.type == "DFT") operation.attributes.emplace("axis", int64_t{1});
    move_attributes(model, operation);
    keep_old_meaning(operation, opset);
  }
}

}  // namespace pumice::onnx
