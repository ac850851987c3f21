// The formats that a node's kernel can take: what images allow, and what the back end asks for.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "ir/format.h"
#include "ir/graph.h"
#include "target/target.h"

namespace pumice::kernels {

/// One of a node's inputs or outputs, and the rules for it.
class Operand {
 public:
  /// The inputs and then the outputs. They refer to the arguments, which must outlive them.
  static std::vector<Operand> all_of(const ir::Graph& graph, const ir::Node& node,
                                     const Target& target);

  ir::ValueId value() const { return value_; }
  bool is_output() const { return is_output_; }
  /// Such as "input 1".
  std::string name() const;

  /// The layouts that the back end's requirements spell out.
  std::vector<ir::Layout> required_layouts() const;
  /// What the kernel needs instead, if it cannot take `format` while its threads hold neighbours
  /// along `texel_variable`, which is a constant for none.
  std::optional<std::string> objection(const ir::Format& format, const Sym& texel_variable) const;

 private:
  Operand(const ir::Graph& graph, const ir::Node& node, const Target& target, ir::ValueId value,
          bool is_output, int64_t place);

  bool is_meant_by(const Requirement& requirement) const;
  std::optional<std::string> objection_to_image(const ir::Layout& layout,
                                                const Sym& texel_variable) const;

  const ir::Node* node_;
  const Target* target_;
  ir::Type type_;
  ir::ValueId value_;
  bool is_output_;
  int64_t place_;  // among the inputs, or the outputs
  std::vector<Requirement> requirements_;
};

/// Whether the node only copies a value, so that it can have another format. Back ends ask nothing
/// of such a node: it is how their requirements are met.
bool is_conversion(const ir::Graph& graph, const ir::Node& node);

/// Throws a LayoutError if a node's kernel cannot take one of its operands. It names the node, the
/// operand, the format found and the one required.
void verify_requirements(const ir::Graph& graph, const Target& target);

}  // namespace pumice::kernels
