// From the arguments to a Session and its inputs.
#pragma once

#include <filesystem>

#include "arguments.h"
#include "pumice/session.h"

namespace pumice::cli {

/// A folder stands for the model.onnx in it.
std::filesystem::path model_file(const std::filesystem::path& file_or_folder);

/// Says so, once, if it had to fall back on a software driver.
Session open_session(const Graph& graph, const Options& options);
Session open_session(const Arguments& arguments);

/// Those given with -i, or else made up.
Feeds given_inputs(const Arguments& arguments, const Session& session);

/// The same, but the model's first data set comes before making any up, unless --dim or --seed asks
/// for that.
Feeds typical_inputs(const Arguments& arguments, const Session& session);

inline bool is_reference(const DeviceInfo& device) { return device.kind == "reference"; }

/// Throws InputError for the cpu device.
void require_kernels(const Session& session);

}  // namespace pumice::cli
