// Between the numbers in registers and the bits that memory holds for them.
#pragma once

#include "kir/builder.h"

namespace pumice::kir {

constexpr Type two_halves = {DType::f16, 2};

/// The bits that `dtype`, which is narrower than a word, stores for a register's value; and back.
Value to_bits(Value value, DType dtype);
Value from_bits(Value bits, DType dtype);

/// Two fp32 numbers as the fp16 halves of a word; and one half of a word as fp32.
Value pack_halves(Value low, Value high);
Value unpack_half(Value bits, int64_t half);

}  // namespace pumice::kir
