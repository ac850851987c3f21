#include "kir/rounding.h"

#include <cmath>

namespace pumice::kir {

Value nearest_half(Value value) {
  constexpr int mantissa = 23;
  constexpr int bias = 127;
  constexpr int half_mantissa = 10;
  constexpr int least_exponent = -14;
  constexpr double first_overflow = 65520;

  // Both products are by powers of two, and so exact.
  const Value field = value.bitcast({DType::i32}) & (0xff << mantissa);
  const Value least = field.like((bias + least_exponent) << mantissa);
  const Value step = select(field < least, least, field) - (half_mantissa << mantissa);
  const Value inverse = step.like((2 * bias) << mantissa) - step;
  const Value steps = apply(ScalarOp::round, {value * inverse.bitcast({DType::f32})});
  return select(apply(ScalarOp::abs, {value}) < first_overflow, steps * step.bitcast({DType::f32}),
                value * INFINITY);
}

}  // namespace pumice::kir
