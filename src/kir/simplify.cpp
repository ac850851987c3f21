#include "kir/simplify.h"

#include "base/lists.h"

namespace pumice::kir {
namespace {

bool is_constant(Value a) { return a.instruction().op == Op::constant; }

bool is_one(Value a) { return is_constant(a) && a.place() == a.like(1).place(); }

std::optional<Value> simplify_logic(ScalarOp op, Value a, Value b) {
  if (op == ScalarOp::bit_not && is_constant(a)) return a.builder().boolean(a.is_false());
  if (op != ScalarOp::bit_and && op != ScalarOp::bit_or) return std::nullopt;
  if (is_constant(b)) std::swap(a, b);
  if (is_constant(a)) return a.is_true() == (op == ScalarOp::bit_or) ? a : b;
  return a.place() == b.place() ? std::optional(a) : std::nullopt;
}

std::optional<Value> simplify_apply(ScalarOp op, const Values& x) {
  const Value a = x.front();
  const Value b = x.back();
  if (op == ScalarOp::select) {
    if (is_constant(a) || x[1].place() == b.place()) return a.is_false() ? b : x[1];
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
std::optional<Value> reassembled(const Type& type, const Values& x,
                                 const std::function<Value(int)>& at) {
  for (int i = 0; i < std::ssize(x); ++i) {
    const Instruction& part = x[i].instruction();
    if (part.op != Op::extract || part.immediate != i ||
        part.operands != x[0].instruction().operands) {
      return std::nullopt;
    }
  }
  const Value whole = at(x[0].instruction().operands[0]);
  return whole.type() == type && !type.is_matrix() ? std::optional(whole) : std::nullopt;
}

}  // namespace

std::optional<Value> simplify(const Instruction& instruction, Builder& builder,
                              const std::function<Value(int)>& at) {
  if (instruction.operands.empty()) return std::nullopt;
  const Values x = map_each(instruction.operands, at);
  const Type type = instruction.type;
  const Instruction source = x[0].instruction();
  const bool undoes_source = source.op == instruction.op && at(source.operands[0]).type() == type;
  switch (instruction.op) {
    case Op::apply: return simplify_apply(static_cast<ScalarOp>(instruction.immediate), x);
    case Op::construct: return reassembled(type, x, at);
    case Op::extract:
      if (source.op != Op::construct || source.type.is_matrix()) break;
      return at(source.operands[instruction.immediate]);
    case Op::bitcast:
      if (source.type == type) return x[0];
      if (undoes_source) return at(source.operands[0]);
      break;
    case Op::cast:
      if (source.type == type) return x[0];
      if (source.op == Op::constant && size_of(type.dtype) + is_float(type.dtype) > 2) {
        const Scalar value = Scalar::from_integer(source.immediate);
        return builder.constant(convert(value, source.type.dtype, type.dtype), type.dtype);
      }
      // Widening loses nothing.
      if (undoes_source && is_float(type.dtype) == is_float(source.type.dtype) &&
          size_of(type.dtype) <= size_of(source.type.dtype)) {
        return at(source.operands[0]);
      }
      break;
    default: break;
  }
  return std::nullopt;
}

}  // namespace pumice::kir
