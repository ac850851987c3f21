#include "kir/rounding.h"

#include <cmath>

#include "base/float_fields.h"

namespace pumice::kir {

Value nearest_half(Value value) {
  constexpr int least_exponent = 1 - fp16_bias;
  constexpr double first_overflow = 65520;

  // Both products are by powers of two, and so exact.
  const Value field = value.bitcast({DType::i32}) & (0xff << fp32_mantissa);
  const Value least = field.like((fp32_bias + least_exponent) << fp32_mantissa);
  const Value step = select(field < least, least, field) - (fp16_mantissa << fp32_mantissa);
  const Value inverse = step.like((2 * fp32_bias) << fp32_mantissa) - step;
  const Value steps = apply(ScalarOp::round, {value * inverse.bitcast({DType::f32})});
  return select(apply(ScalarOp::abs, {value}) < first_overflow, steps * step.bitcast({DType::f32}),
                value * INFINITY);
}

}  // namespace pumice::kir
