// The names that connect a model's nodes.
#pragma once

#include <functional>
#include <string>

#include "ops/model.h"

namespace pumice::onnx {

/// Checks that each name is defined once and each use has a definition, and puts producers before
/// consumers: edited models are often out of order. Throws ModelError, for a cycle too.
///
/// A node also uses what its bodies read from around them. If the graph `is_nested`, the names that
/// it does not define are left for the graphs around it to check.
void check_and_sort(ops::Model& model, bool is_nested = false);

/// Passes each name of a value through `change`, in the bodies of nodes too.
void rename_values(ops::Model& model, const std::function<std::string(const std::string&)>& change);

/// Its inputs, and what its sorted graphs read from around them.
std::vector<std::string> names_read_by(const ops::Operation& node);

}  // namespace pumice::onnx
