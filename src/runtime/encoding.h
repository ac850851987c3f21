// How the tensors at a graph's edges lie in memory, where that is not simply as dense arrays of the
// model's types. Kernels are compiled for it, so it costs no copy.
#pragma once

#include <memory>
#include <optional>

#include "ir/format.h"
#include "ir/graph.h"
#include "pumice/tensor.h"

namespace pumice::runtime {

struct Encoding {
  /// In the model's axes. Null for a row-major buffer.
  std::shared_ptr<const ir::Format> format = {};
  /// Another type than the model's: fp16 for fp32, or quantized integers for a float.
  std::optional<DType> dtype = {};
  std::optional<Quantization> quantization = {};
  /// Of `format`. Each run hashes the encodings of all its tensors.
  Fingerprint format_key = {};

  /// Leaves `format` null where it can, so that equal encodings have one fingerprint.
  static Encoding of(ir::Format format);

  bool is_plain() const { return !format && !dtype; }
  /// Whether elements of this encoding can stand for those of `type`.
  bool can_stand_for(DType type) const;
  /// What a tensor with this type and shape in the model is stored as.
  ir::Type stored(DType type, Syms shape) const;
  Fingerprint fingerprint() const;
};

/// Throws InputError or LayoutError unless the output `name` can be stored so.
void require_fit(const Encoding& encoding, DType dtype, size_t rank, const std::string& name);

/// Makes an entry of the graph's inputs or outputs be stored so.
void encode_edge(ir::Graph& graph, ir::ValueId& edge, const Encoding& encoding);

}  // namespace pumice::runtime
