#include "kir/spirv_types.h"

namespace pumice::kir {
namespace {

using spv::Capability;

Id scalar_type(SpirvModule& module, DType dtype) {
  if (dtype == DType::boolean) return module.type(spv::Op::OpTypeBool);
  const int bits = bits_of(dtype);
  if (is_float(dtype)) {
    if (bits != 32) module.require(bits == 16 ? Capability::Float16 : Capability::Float64);
    return module.type(spv::Op::OpTypeFloat, {bits});
  }
  if (bits == 8) module.require(Capability::StorageBuffer8BitAccess, "SPV_KHR_8bit_storage");
  if (bits == 16) module.require(Capability::StorageBuffer16BitAccess);
  if (bits == 64) module.require(Capability::Int64);
  return module.type(spv::Op::OpTypeInt, {bits, 0});
}

}  // namespace

Id spirv_type(SpirvModule& module, const Type& type) {
  const Id scalar = scalar_type(module, type.dtype);
  if (!type.is_matrix()) {
    return type.columns == 1 ? scalar : module.type(spv::Op::OpTypeVector, {scalar, type.columns});
  }
  using Use = spv::CooperativeMatrixUse;
  const Use use = type.use == MatrixUse::a   ? Use::MatrixAKHR
                  : type.use == MatrixUse::b ? Use::MatrixBKHR
                                             : Use::MatrixAccumulatorKHR;
  module.require(Capability::CooperativeMatrixKHR, "SPV_KHR_cooperative_matrix");
  return module.type(
      spv::Op::OpTypeCooperativeMatrixKHR,
      {scalar, spirv_word(module, spv::Scope::Subgroup), spirv_word(module, type.rows),
       spirv_word(module, type.columns), spirv_word(module, use)});
}

Id spirv_constant(SpirvModule& module, Scalar value, DType dtype) {
  const Id type = scalar_type(module, dtype);
  const uint64_t bits = encode(value, dtype);
  if (dtype == DType::boolean) {
    return module.constant(bits != 0 ? spv::Op::OpConstantTrue : spv::Op::OpConstantFalse, type);
  }
  return module.constant(spv::Op::OpConstant, type,
                         bits_of(dtype) == 64 ? Words{bits, bits >> 32U} : Words{bits});
}

}  // namespace pumice::kir
