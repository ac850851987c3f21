// Reading the quantized weights that passes/codes.h packs into words.
#pragma once

#include <optional>

#include "kernels/writer.h"

namespace pumice::kernels {

/// A small integer that is taken out of a word, at a place that its position decides.
struct PackedCode {
  ir::Expr word;
  ir::Expr first_bit;
  DType dtype;

  /// Gives nothing unless `expr` is the conversion of one to a float.
  static std::optional<PackedCode> converted_by(const ir::Expr& expr);
};

bool has_packed_codes(const ir::Expr& expr);

/// `weights` at two points, as the fp16 halves of a word; zero where a point does not exist.
///
/// Rounding fp32 to fp16 is so slow on NVIDIA that it would bound a matrix-vector product. So codes
/// that lie 16 bits apart are masked straight into two fp16 numbers, and are dequantized in fp16.
kir::Value decode_pair(Writer& k, const ir::Expr& weights, const Point& low, const Point& high);

}  // namespace pumice::kernels
