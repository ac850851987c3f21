#include "kernels/narrow.h"

#include <cmath>

#include "base/float_fields.h"
#include "base/narrow.h"
#include "kernels/bounds.h"

namespace pumice::kernels {
namespace {

using kir::apply;
using kir::Value;
using Kind = NarrowFormat::Kind;

Value power_of_two(Value exponent) {
  return ((exponent + fp32_bias) << fp32_mantissa).bitcast({DType::f32});
}

Value decode_magnitude(Value magnitude, const NarrowFormat& format) {
  if (format.kind == Kind::power) {
    const Value power = power_of_two(magnitude - format.bias);
    return select(equal(magnitude, 0), power.like(std::ldexp(1.0, -format.bias)), power);
  }
  const Value field = at_least(magnitude >> format.mantissa, 1);
  const Value steps = magnitude - ((field - 1) << format.mantissa);
  return steps.cast(DType::f32) * power_of_two(field - (format.bias + format.mantissa));
}

Value encode_float(Value x, const NarrowFormat& format) {
  const Value bits = x.bitcast({DType::i32});
  const Value field = (bits >> fp32_mantissa) & 0xff;
  if (format.kind == Kind::power) return field;

  const Value exponent = at_most(at_least(field - fp32_bias, 1 - format.bias), format.bias + 2);
  const Value scaled = abs(x) * power_of_two(-exponent + format.mantissa);
  const Value below = ((exponent + (format.bias - 1)) << format.mantissa).cast(DType::f32);
  const Value magnitude =
      at_most(below + apply(ScalarOp::round, {scaled}), format.overflow()).cast(DType::i32);
  Value is_negative = bits < 0;
  if (format.kind == Kind::zero_nan) is_negative = is_negative & !equal(magnitude, 0);
  return select(apply(ScalarOp::is_nan, {x}), bits.like(format.nan()),
                select(is_negative, magnitude | bits.like(format.sign_bit()), magnitude));
}

}  // namespace

Value decode_narrow(Value code, DType dtype) {
  const NarrowFormat& format = narrow_format(dtype);
  code = code.cast(DType::i32);
  if (format.kind == Kind::integer) {
    const int spare = 32 - format.bits;
    return (format.has_sign ? (code << spare) >> spare : code & format.mask()).cast(DType::f32);
  }
  const Value magnitude = code & (format.mask() & ~format.sign_bit());
  Value x = decode_magnitude(magnitude, format);
  x = select(magnitude < format.largest + 1, x, x.like(NAN));
  if (format.kind == Kind::ieee)
    x = select(equal(magnitude, format.overflow()), x.like(INFINITY), x);
  if (format.kind == Kind::zero_nan) x = select(equal(code, format.nan()), x.like(NAN), x);
  return select(equal(code & format.sign_bit(), 0), x, -x);
}

int sign_bit_of(DType dtype) {
  if (is_narrow(dtype)) return narrow_format(dtype).sign_bit();
  return is_signed(dtype) ? 1 << (bits_of(dtype) - 1) : 0;
}

// A product with quantized weights is bound by these instructions, and on NVIDIA shifts and
// conversions run at half the rate of additions. So the field is masked straight into the
// significand of a power of two, which is then subtracted; the fields of a byte share one shift.
Value decode_field(Value word, Value first, DType dtype) {
  if (!first.is_constant()) word = word >> first;
  const int from = first.is_constant() ? static_cast<int>(first.scalar().integer()) : 0;
  const int place = 12 + from % 8;
  const Value moved = place >= from ? word << (place - from) : word >> (from - place);

  const int bits = code_bits(dtype);
  const int offset = sign_bit_of(dtype);
  const int exponent = fp32_mantissa - place;
  const Value pattern = word.like(((exponent + fp32_bias) << fp32_mantissa) + (offset << place));
  const Value biased = apply(ScalarOp::bit_xor, {moved & (((1 << bits) - 1) << place), pattern});
  return biased.bitcast({DType::f32}) - ((1 << exponent) + offset);
}

Value encode_narrow(Value value, DType dtype) {
  const NarrowFormat& format = narrow_format(dtype);
  const Value code = format.kind == Kind::integer ? value.cast(DType::i32) & format.mask()
                                                  : encode_float(value.cast(DType::f32), format);
  return code.cast(DType::u32);
}

}  // namespace pumice::kernels
