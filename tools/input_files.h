// The inputs that -i names.
#pragma once

#include <string>
#include <vector>

#include "pictures/tensors.h"
#include "pumice/session.h"

namespace pumice::cli {

/// Each entry is NAME=FILE, or FILE alone. A file's extension decides how it is read.
Feeds load_input_files(const std::vector<std::string>& entries, const std::vector<Port>& ports,
                       const PictureOptions& picture);

}  // namespace pumice::cli
