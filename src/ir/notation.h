// Between layout strings and the types of values. A string lists axes in the order of memory; a
// Type lists them in the order of its shape, and its names tie the two together.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "ir/graph.h"
#include "pumice/layout.h"

namespace pumice::ir {

/// What ONNX's tensors count as: "NCW", "NCHW" or "NCDHW". Empty for other ranks.
std::string onnx_axis_names(int rank);

/// A different letter for each axis of the shape: its name, or else a letter made up for it.
std::string axis_letters(const Type& type);

/// For each axis of `layout`, its place among `axis_names`. Each `*` takes the first place that no
/// letter claims. Throws LayoutError for another rank, or for a letter that is not among the names.
std::vector<int> axis_order(const pumice::Layout& layout, std::string_view axis_names);

/// What `layout` means for a tensor whose axes have `axis_names`. Throws as axis_order does.
Layout layout_of(const pumice::Layout& layout, std::string_view axis_names);

/// The type of a tensor that is declared with `layout`, so that its shape is in the string's order.
/// Throws LayoutError if their ranks differ.
Type declared_type(DType dtype, Syms shape, const pumice::Layout& layout);

/// The inverse of layout_of, in the type's axis_letters: such as "NHWC" or "NC[p=32]HW".
std::string layout_string(const Type& type);

}  // namespace pumice::ir
