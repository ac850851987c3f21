// Types, constants and arithmetic in OpenCL C.
//
// All integers are held unsigned, so that they wrap: a signed overflow is undefined in C. They are
// read as signed only by the operations for which that makes a difference.
#pragma once

#include <string>
#include <vector>

#include "kir/kernel.h"

namespace pumice::kir {

/// The type that holds such a value.
std::string opencl_type(const Type& type);
/// The value held in `name`, with its sign if its type has one.
std::string opencl_signed(const Type& type, const std::string& name);
/// The bits of `expression` as `type` is held.
std::string opencl_bitcast(const Type& type, const std::string& expression);

std::string opencl_constant(Scalar value, DType dtype);
/// `type` is that of the last operand.
std::string opencl_apply(ScalarOp op, const Type& type, const std::vector<std::string>& operands);
std::string opencl_cast(const Type& from, const Type& to, const std::string& operand);

}  // namespace pumice::kir
