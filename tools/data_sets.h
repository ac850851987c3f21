// Test data in the layout of ONNX's own tests: test_data_set_N/{input,output}_K.pb, beside a model.
#pragma once

#include <filesystem>
#include <vector>

#include "pumice/session.h"

namespace pumice::cli {

/// In the order of their numbers.
std::vector<std::filesystem::path> find_data_sets(const std::filesystem::path& model);

// Tensors are matched to ports by name if they carry the ports' names, and otherwise by number.
// There must be one for each port.
Feeds load_inputs(const std::filesystem::path& data_set, const std::vector<Port>& ports);
std::vector<Array> load_outputs(const std::filesystem::path& data_set,
                                const std::vector<Port>& ports);

}  // namespace pumice::cli
