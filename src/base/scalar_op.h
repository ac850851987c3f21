// The operations on single elements, shared by the graph's expressions and the kernel language.
#pragma once

#include <cstdint>
#include <string_view>

#include "base/dtype.h"

namespace pumice {

// Integers wrap. Integer division truncates, and `rem` has the sign of the dividend; both give 0
// for a zero divisor. `min` and `max` pass NaN on. `round` goes to the nearest even. A shift by the
// type's width or more gives 0. The bit operations double as logic on bools.
enum class ScalarOp : uint8_t {
  add,
  sub,
  mul,
  div,
  rem,
  pow,
  min,
  max,
  bit_and,
  bit_or,
  bit_xor,
  shift_left,
  shift_right,
  equal,
  less,
  less_equal,
  neg,
  abs,
  bit_not,
  floor,
  round,
  sqrt,
  exp,
  log,
  sin,
  cos,
  tanh,
  erf,
  is_nan,
  select,
};

struct ScalarOpInfo {
  enum Types : uint8_t { bools = 1, integers = 2, floats = 4, bits = 3, numbers = 6, any = 7 };

  std::string_view name;
  std::string_view infix;  ///< Empty if it is printed as a call.
  int arity;
  Types operands;
  bool yields_bool;
  int cost;  ///< Roughly, GPU instructions.

  bool accepts(DType dtype) const {
    return (operands & (is_float(dtype) ? floats : is_integer(dtype) ? integers : bools)) != 0;
  }
};

const ScalarOpInfo& info(ScalarOp op);

}  // namespace pumice
