// Graphs as text, for people and for tests.
#pragma once

#include <string>

#include "ir/graph.h"

namespace pumice::ir {

/// Such as "float16[N=1, C=64, H=56, W=56] NHWC".
std::string to_string(const Type& type);
std::string to_string(Node::Kind kind);
std::string to_string(const Expr& expr);
std::string to_string(const Graph& graph, const Node& node);
std::string to_string(const Graph& graph);

/// The names of the operators that `node` came from.
std::vector<std::string> source_names(const Graph& graph, const Node& node);

}  // namespace pumice::ir
