// Which kernels can store into an image. A texel is written whole, so one thread must hold all four
// of its elements. Any kernel can load from any image.
#pragma once

#include <optional>

#include "ir/graph.h"
#include "kernels/traversal.h"
#include "target/target.h"

namespace pumice::kernels {

/// The variables along which the node's kernel can give each thread four neighbouring results.
Syms texel_variables(const ir::Node& node, const Target& target);

/// Whether `store` then writes whole texels of a value with this shape and layout. `variable` is
/// one of texel_variables, or a constant for none.
bool fills_texels(const ir::Node& node, const ir::Store& store, const Syms& shape,
                  const ir::Layout& layout, const Sym& variable);

/// The one of texel_variables that serves all of the node's stores into images, if they need one.
std::optional<Sym> texel_variable(const ir::Graph& graph, const ir::Node& node,
                                  const Target& target);

/// `axes` with four values of `variable` at a time innermost. The last four may end in padding.
Traversal in_texels(const ir::Axes& axes, const Sym& variable);

}  // namespace pumice::kernels
