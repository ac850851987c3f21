// 64-bit integers on a device that has none, as pairs of words.
//
// Each operation takes its operands apart and puts its result together with a bitcast. The
// simplifier cancels those against each other, so no 64-bit value is left in the finished kernel.
#pragma once

#include <optional>

#include "kir/builder.h"

namespace pumice::kir {

constexpr Type word_pair = {DType::u32, 2};

constexpr bool is_int64(DType dtype) { return dtype == DType::i64 || dtype == DType::u64; }

/// `instruction` of `operands` in 32-bit operations, if it works on 64-bit integers.
std::optional<Value> emulate_int64(const Instruction& instruction, const Values& operands);

}  // namespace pumice::kir
