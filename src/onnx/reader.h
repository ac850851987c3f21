// From an ONNX file to the graph of operators. Differences between opsets end here.
#pragma once

#include <filesystem>
#include <optional>

#include "base/mapped_file.h"
#include "ops/model.h"

namespace pumice::onnx {

/// Reads a ModelProto, inlines its functions, checks its wiring, and sorts its nodes. External data
/// is in `folder`.
ops::Model read_model(const SharedBytes& file, const std::optional<std::filesystem::path>& folder);

}  // namespace pumice::onnx
