// Quantized weights stay quantized. Their integer codes are packed into 32-bit words at load, and
// whatever turns a code into a float stays in the expression of the kernel that reads it.
#pragma once

#include <map>
#include <optional>

#include "passes/weight_positions.h"

namespace pumice::passes {

/// Whether `expr` loads the codes of so many weights, and they are enough to be kept as codes.
bool loads_codes(const ir::Graph& graph, const ir::Expr& expr, int64_t weights);

class CodePacker {
 public:
  explicit CodePacker(ir::Graph& graph) : graph_(graph), is_fixed_(graph.fixed_values()) {}

  /// The weights `operand` of `node`, reading packed codes; nothing unless they are quantized.
  /// `layout` is the one that they would have as floats.
  std::optional<ir::Expr> pack_operand(const ir::Node& node, const ir::Expr& operand,
                                       const ir::Layout& layout);

  /// Packs the tables that runs still load codes from, or points them to a matrix that they are
  /// tied to. Returns the nodes that do all the packing.
  std::vector<ir::Node> finish() &&;

 private:
  /// How to read a value's element from its packed form.
  struct Packed {
    Syms index;
    ir::Expr element;
  };

  using CodeAt = std::function<ir::Expr(const Syms& position)>;

  /// Adds the words for codes of `shape`, and returns the read of the one at `position`.
  ir::Expr pack(const ir::Node& reader, DType dtype, const Syms& shape, const ir::Layout& layout,
                const CodeAt& code_at, const Syms& position);
  /// Integers go into words, and narrow floats keep a byte each. They exist only where `guard`
  /// holds.
  ir::Expr pack_codes(const ir::Node& node, const ir::Expr& codes, const ir::Expr& guard,
                      const ir::Layout& layout);
  ir::Expr pack_within(const ir::Node& node, const ir::Expr& expr, const ir::Expr& guard,
                       const ir::Layout& layout);
  void note_if_whole(const ir::Expr& codes, const ir::Expr& read);
  ir::Expr redirected(const ir::Node& reader, const ir::Expr& expr);

  ir::Graph& graph_;
  std::vector<bool> is_fixed_;
  std::vector<ir::Node> packings_;
  std::map<ir::ValueId, Packed> packed_;
  FingerprintMap<ir::Expr> within_operand_;
};

}  // namespace pumice::passes
