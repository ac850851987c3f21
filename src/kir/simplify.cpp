#include "kir/simplify.h"

namespace pumice::kir {
namespace {

bool is_one(Value a) { return a.is_constant() && a.place() == a.like(1).place(); }

/// Integers of less than a word only exist on their way into memory.
bool has_constants(DType dtype) { return is_float(dtype) || size_of(dtype) >= 4; }

std::optional<Value> simplify_logic(ScalarOp op, Value a, Value b) {
  if (op == ScalarOp::bit_not && a.is_constant()) return a.builder().boolean(a.is_false());
  if (op != ScalarOp::bit_and && op != ScalarOp::bit_or) return std::nullopt;
  if (b.is_constant()) std::swap(a, b);
  if (a.is_constant()) return a.is_true() == (op == ScalarOp::bit_or) ? a : b;
  return a.place() == b.place() ? std::optional(a) : std::nullopt;
}

std::optional<Value> simplify_apply(ScalarOp op, const Values& x) {
  const Value a = x.front();
  const Value b = x.back();
  if (op == ScalarOp::select) {
    if (a.is_constant() || x[1].place() == b.place()) return a.is_false() ? b : x[1];
    return std::nullopt;
  }
  if (a.dtype() == DType::boolean) return simplify_logic(op, a, b);
  if (op == ScalarOp::mul && is_one(b)) return a;
  if (is_float(a.dtype()) || !b.is_false()) return std::nullopt;
  switch (op) {
    case ScalarOp::add:
    case ScalarOp::sub:
    case ScalarOp::bit_or:
    case ScalarOp::bit_xor:
    case ScalarOp::shift_left:
    case ScalarOp::shift_right: return a;
    case ScalarOp::mul:
    case ScalarOp::bit_and: return b;
    default: return std::nullopt;
  }
}

/// The vector whose components `x` are, in order.
std::optional<Value> reassembled(const Type& type, const Values& x) {
  for (int i = 0; i < std::ssize(x); ++i) {
    const Instruction& part = x[i].instruction();
    if (part.op != Op::extract || part.immediate != i ||
        part.operands != x[0].instruction().operands) {
      return std::nullopt;
    }
  }
  const Value whole = x[0].operand(0);
  return whole.type() == type && !type.is_matrix() ? std::optional(whole) : std::nullopt;
}

}  // namespace

std::optional<Value> simplify(const Instruction& instruction, const Values& operands) {
  if (operands.empty()) return std::nullopt;
  const Value source = operands[0];
  const Op source_op = source.instruction().op;
  const Type type = instruction.type;
  const bool undoes_source = source_op == instruction.op && source.operand(0).type() == type;
  switch (instruction.op) {
    case Op::apply: return simplify_apply(static_cast<ScalarOp>(instruction.immediate), operands);
    case Op::construct: return reassembled(type, operands);
    case Op::extract:
      if (source_op != Op::construct || source.type().is_matrix()) break;
      return source.operand(instruction.immediate);
    case Op::bitcast:
      if (source.type() == type) return source;
      if (undoes_source) return source.operand(0);
      break;
    case Op::cast:
      if (source.type() == type) return source;
      if (source.is_constant() && has_constants(type.dtype)) {
        const Scalar converted = convert(source.scalar(), source.dtype(), type.dtype);
        return source.builder().constant(converted, type.dtype);
      }
      // Widening loses nothing.
      if (undoes_source && is_float(type.dtype) == is_float(source.dtype()) &&
          size_of(type.dtype) <= size_of(source.dtype())) {
        return source.operand(0);
      }
      break;
    default: break;
  }
  return std::nullopt;
}

}  // namespace pumice::kir
