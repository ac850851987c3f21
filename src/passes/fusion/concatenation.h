// Recognising a Concat by what it computes.
#pragma once

#include <vector>

#include "ir/graph.h"

namespace pumice::passes {

/// A whole value, and where its first element lies in another.
struct Piece {
  ir::ValueId value;
  Syms start;
};

/// Empty unless `node` only puts two to four whole values side by side.
std::vector<Piece> pieces_of(const ir::Graph& graph, const ir::Node& node);

}  // namespace pumice::passes
