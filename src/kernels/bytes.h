// Contractions of 8-bit tensors, as passes/multiply_bytes.cpp writes them.
#pragma once

#include <optional>

#include "ir/graph.h"

namespace pumice::kernels {

constexpr int64_t bytes_per_word = 4;

/// An operand that is an int8 or uint8 `code` less an int32 `zero`, which is the same along K.
struct CentredBytes {
  ir::Expr code;
  ir::Expr zero;

  /// Gives nothing unless `operand`, which is of `node`, has the form of `expression()`.
  static std::optional<CentredBytes> find(const ir::Node& node, const ir::Expr& operand);
  ir::Expr expression() const { return code.cast(DType::i32) - zero; }
};

/// Whether both operands of a contraction are CentredBytes.
bool multiplies_bytes(const ir::Node& node);

}  // namespace pumice::kernels
