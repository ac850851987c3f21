// The names that SPIR-V has for the kernel language's operations and built-in variables.
#pragma once

#include <spirv/unified1/GLSL.std.450.h>

#include <spirv/unified1/spirv.hpp11>

#include "kir/kernel.h"

namespace pumice::kir {

/// A core opcode, or a function of GLSL.std.450.
struct Opcode {
  Opcode() = default;
  // NOLINTNEXTLINE(google-explicit-constructor)
  Opcode(spv::Op op) : core(op) {}
  // NOLINTNEXTLINE(google-explicit-constructor)
  Opcode(GLSLstd450 function) : core(spv::Op::OpExtInst), extended(function) {}

  spv::Op core = spv::Op::OpNop;
  GLSLstd450 extended = GLSLstd450Bad;
};

/// `op` on operands of `dtype`, or OpNop if no one instruction does that.
Opcode opcode_for(ScalarOp op, DType dtype);
/// OpCopyObject if the bits stay as they are.
spv::Op cast_opcode(DType from, DType to);

spv::BuiltIn spirv_builtin(Builtin which);

}  // namespace pumice::kir
