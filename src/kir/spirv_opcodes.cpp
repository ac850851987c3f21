#include "kir/spirv_opcodes.h"

namespace pumice::kir {

using enum spv::Op;

Opcode opcode_for(ScalarOp op, DType dtype) {
  const auto pick = [&](Opcode floats, Opcode signed_ints = {}, Opcode unsigned_ints = {},
                        Opcode bools = {}) {
    if (dtype == DType::boolean) return bools;
    return is_float(dtype) ? floats : is_signed(dtype) ? signed_ints : unsigned_ints;
  };
  switch (op) {
    case ScalarOp::add: return pick(OpFAdd, OpIAdd, OpIAdd);
    case ScalarOp::sub: return pick(OpFSub, OpISub, OpISub);
    case ScalarOp::mul: return pick(OpFMul, OpIMul, OpIMul);
    case ScalarOp::div: return pick(OpFDiv, OpSDiv, OpUDiv);
    case ScalarOp::rem: return pick({}, {}, OpUMod);  // Vulkan leaves OpSRem open for negatives
    case ScalarOp::min: return pick(GLSLstd450NMin, GLSLstd450SMin, GLSLstd450UMin);
    case ScalarOp::max: return pick(GLSLstd450NMax, GLSLstd450SMax, GLSLstd450UMax);
    case ScalarOp::bit_and: return pick({}, OpBitwiseAnd, OpBitwiseAnd, OpLogicalAnd);
    case ScalarOp::bit_or: return pick({}, OpBitwiseOr, OpBitwiseOr, OpLogicalOr);
    case ScalarOp::bit_xor: return pick({}, OpBitwiseXor, OpBitwiseXor, OpLogicalNotEqual);
    case ScalarOp::bit_not: return pick({}, OpNot, OpNot, OpLogicalNot);
    case ScalarOp::shift_left: return OpShiftLeftLogical;
    case ScalarOp::shift_right: return pick({}, OpShiftRightArithmetic, OpShiftRightLogical);
    case ScalarOp::equal: return pick(OpFOrdEqual, OpIEqual, OpIEqual, OpLogicalEqual);
    case ScalarOp::less: return pick(OpFOrdLessThan, OpSLessThan, OpULessThan);
    case ScalarOp::less_equal: return pick(OpFOrdLessThanEqual, OpSLessThanEqual, OpULessThanEqual);
    case ScalarOp::neg: return pick(OpFNegate, OpSNegate, OpSNegate);
    case ScalarOp::abs: return pick(GLSLstd450FAbs, GLSLstd450SAbs, OpCopyObject);
    case ScalarOp::floor: return GLSLstd450Floor;
    case ScalarOp::round: return GLSLstd450RoundEven;
    case ScalarOp::sqrt: return GLSLstd450Sqrt;
    case ScalarOp::exp: return GLSLstd450Exp;
    case ScalarOp::log: return GLSLstd450Log;
    case ScalarOp::sin: return GLSLstd450Sin;
    case ScalarOp::cos: return GLSLstd450Cos;
    case ScalarOp::is_nan: return OpIsNan;
    case ScalarOp::select: return OpSelect;
    default: return {};
  }
}

spv::Op cast_opcode(DType from, DType to) {
  if (is_float(from))
    return is_float(to) ? OpFConvert : is_signed(to) ? OpConvertFToS : OpConvertFToU;
  if (is_float(to)) return is_signed(from) ? OpConvertSToF : OpConvertUToF;
  if (size_of(from) == size_of(to)) return OpCopyObject;
  return is_signed(from) ? OpSConvert : OpUConvert;
}

spv::BuiltIn spirv_builtin(Builtin which) {
  switch (which) {
    case Builtin::thread: return spv::BuiltIn::LocalInvocationIndex;
    case Builtin::group_x:
    case Builtin::group_y: return spv::BuiltIn::WorkgroupId;
    case Builtin::subgroup: return spv::BuiltIn::SubgroupId;
    case Builtin::lane: break;
  }
  return spv::BuiltIn::SubgroupLocalInvocationId;
}

}  // namespace pumice::kir
