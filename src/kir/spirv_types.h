// The kernel language's types and constants in SPIR-V.
#pragma once

#include "kir/kernel.h"
#include "kir/spirv_module.h"

namespace pumice::kir {

/// Declares the type, and the capabilities that it needs. Integers are all declared unsigned:
/// SPIR-V has the sign in the opcode. Those under 32 bits can only be stored.
Id spirv_type(SpirvModule& module, const Type& type);
Id spirv_constant(SpirvModule& module, Scalar value, DType dtype);

/// A 32-bit constant, for a number or an enumerator.
inline Id spirv_word(SpirvModule& module, Word value) {
  return spirv_constant(module, Scalar::from_integer(value.bits), DType::u32);
}

inline Id spirv_pointer(SpirvModule& module, spv::StorageClass storage, Id pointee) {
  return module.type(spv::Op::OpTypePointer, {storage, pointee});
}

}  // namespace pumice::kir
