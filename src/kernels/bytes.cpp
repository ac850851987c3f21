#include "kernels/bytes.h"

namespace pumice::kernels {

std::optional<CentredBytes> CentredBytes::find(const ir::Node& node, const ir::Expr& operand) {
  if (operand.dtype() != DType::i32 || !operand.is(ScalarOp::sub)) return std::nullopt;
  const ir::Expr& wide = operand.args()[0];
  const ir::Expr& zero = operand.args()[1];
  if (wide.kind() != ir::Expr::Kind::cast || uses_any({&zero, 1}, node.inner)) return std::nullopt;
  const ir::Expr& code = wide.args()[0];
  if (code.dtype() != DType::i8 && code.dtype() != DType::u8) return std::nullopt;
  return CentredBytes{code, zero};
}

bool multiplies_bytes(const ir::Node& node) {
  return CentredBytes::find(node, node.lhs()) && CentredBytes::find(node, node.rhs());
}

}  // namespace pumice::kernels
