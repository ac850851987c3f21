// Matches what a caller gives to what an operator takes.
#pragma once

#include <map>
#include <string>

#include "api/graph/draft.h"

namespace pumice::drafting {

struct Request {
  std::string type;
  Operands inputs;
  Attributes attributes = {};
  /// Of the results.
  std::optional<size_t> count = {};
  Labels labels = {};
};

using Functions = std::map<std::string, Function>;

/// Sets the plan's inputs, their constants and its operation's attributes. Returns the attributes
/// that are functions, which have yet to be called.
Functions bind_operands(const Draft& draft, const Request& request, Plan& plan);

}  // namespace pumice::drafting
