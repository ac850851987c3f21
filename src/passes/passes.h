// The passes, each in a file of its name. pipeline.cpp puts them in order.
#pragma once

#include "ir/graph.h"
#include "pumice/options.h"
#include "target/target.h"

namespace pumice::passes {

enum class Fusion : uint8_t {
  within_operators,  ///< Only the nodes of one operator merge.
  by_cost,
  at_any_cost,  ///< Whatever may merge does.
};

/// Turns each product of dequantized 8-bit tensors into one of integers, if the device is quick at
/// those, and a map that applies the scales.
void multiply_bytes(ir::Graph& graph, const Target& target, bool fp16);

/// Merges nodes into kernels, and notes in each value why it stays between two.
void fuse(ir::Graph& graph, const Target& target, Fusion fusion);

/// Puts the nodes in order, without the stores that nothing reads and the nodes left with none.
void drop_unread_stores(ir::Graph& graph);

/// Stores a map only once along the axes that it does not depend on.
void drop_repeats(ir::Graph& graph);

/// Marks the contractions that may use fp16 operands and, if `fp16`, stores in fp16 each value that
/// can bear it. Arithmetic and sums stay in fp32.
void choose_precision(ir::Graph& graph, bool fp16);

/// Merges the three kernels of attention into one.
void fuse_attention(ir::Graph& graph, const Target& target);

/// Cuts attention with few queries and many keys in two: one over parts of the keys, and a merge.
void split_keys(ir::Graph& graph, const Target& target);

/// Frees a variance over long rows of fp16 from waiting for their mean.
void expand_variances(ir::Graph& graph);

/// Merges kernels of one shape that read the same tensor.
void merge_siblings(ir::Graph& graph, const Target& target);

/// Lets a contraction with weights read what a norm reads, instead of waiting for its result.
void fold_norms(ir::Graph& graph, const Target& target);

/// Has a contraction sum its own tiles, for a reduction over its results.
void sum_in_producers(ir::Graph& graph, const Target& target);

/// Cuts a reduction of few, long rows in two: one over parts of rows, and one over those parts.
void split_reductions(ir::Graph& graph, const Target& target);

/// Lets a contraction do the work of a map that reads only a part of its results.
void fold_crops(ir::Graph& graph, const Target& target);

/// Lets a map compute the results of a contraction that it pads, repeats, gathers or pairs.
void pull_products(ir::Graph& graph, const Target& target, Fusion fusion);

/// Computes a small depthwise convolution in the loads of the pointwise one after it.
void inline_windows(ir::Graph& graph, const Target& target);

/// Undoes fusion's choice to store dequantized weights: runs read what those are made from.
void inline_dequantization(ir::Graph& graph);

/// Has a large contraction read a copy of an input, whose type and layout can then suit it.
void copy_operands(ir::Graph& graph);

/// Gives each contraction with a constant operand a node that writes that operand, once, in the
/// order that its kernel reads. Whatever computes the operand folds into that node, but for
/// dequantization (passes/codes.h).
void prepack_weights(ir::Graph& graph, const Target& target);

/// Gives each value between kernels and each weight the layout and storage of least total cost, and
/// inserts the conversions that kernels then need. Inputs and outputs stay as they are.
void choose_layouts(ir::Graph& graph, const Target& target, StoragePolicy policy);

/// Makes small reductions stages of the kernels that read them.
void attach_stages(ir::Graph& graph, const Target& target);

/// Has kernels store the pieces of a concatenation in their places.
void elide_concats(ir::Graph& graph);

/// Has quantized kernels that differ only in their numbers read those from a table each.
void tabulate_scales(ir::Graph& graph, const Target& target);

}  // namespace pumice::passes
