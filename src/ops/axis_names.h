// How the names of axes travel through operators. Names are a letter per axis, or `*` for an axis
// that has none.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/sym.h"
#include "ops/model.h"

namespace pumice::ops {

/// An input of an operator. One that is left out, or is no tensor, counts as a scalar.
struct NamedInput {
  Syms shape;
  std::string names;
  std::optional<Array> constant = {};
};

using NamedInputs = std::vector<NamedInput>;

/// The names for a result of this `shape`, of an operation that has been lowered without an error.
std::string result_names(const Operation& operation, const NamedInputs& inputs, const Syms& shape);

/// Throws LayoutError if the operation lays two different letters on one axis.
void require_names_agree(const Operation& operation, const NamedInputs& inputs);

}  // namespace pumice::ops
