#include "base/scalar_op.h"

#include <array>

namespace pumice {

const ScalarOpInfo& info(ScalarOp op) {
  using enum ScalarOpInfo::Types;
  // In the order of ScalarOp.
  static constexpr auto table = std::to_array<ScalarOpInfo>({
      {"add", "+", 2, numbers, false, 1},
      {"sub", "-", 2, numbers, false, 1},
      {"mul", "*", 2, numbers, false, 1},
      {"div", "/", 2, numbers, false, 4},
      {"rem", "%", 2, numbers, false, 8},
      {"pow", "", 2, floats, false, 16},
      {"min", "", 2, numbers, false, 2},
      {"max", "", 2, numbers, false, 2},
      {"and", "&", 2, bits, false, 1},
      {"or", "|", 2, bits, false, 1},
      {"xor", "^", 2, bits, false, 1},
      {"shift_left", "<<", 2, integers, false, 1},
      {"shift_right", ">>", 2, integers, false, 1},
      {"equal", "==", 2, any, true, 1},
      {"less", "<", 2, numbers, true, 1},
      {"less_equal", "<=", 2, numbers, true, 1},
      {"neg", "", 1, numbers, false, 1},
      {"abs", "", 1, numbers, false, 1},
      {"not", "", 1, bits, false, 1},
      {"floor", "", 1, floats, false, 2},
      {"round", "", 1, floats, false, 2},
      {"sqrt", "", 1, floats, false, 4},
      {"exp", "", 1, floats, false, 4},
      {"log", "", 1, floats, false, 4},
      {"sin", "", 1, floats, false, 16},
      {"cos", "", 1, floats, false, 16},
      {"tanh", "", 1, floats, false, 12},
      {"erf", "", 1, floats, false, 20},
      {"is_nan", "", 1, floats, true, 1},
      {"select", "", 3, any, false, 1},
  });
  static_assert(table.size() == static_cast<size_t>(ScalarOp::select) + 1);
  return table[static_cast<size_t>(op)];
}

}  // namespace pumice
