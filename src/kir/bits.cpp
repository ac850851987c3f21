#include "kir/bits.h"

#include <cmath>
#include <utility>

#include "kir/rounding.h"

namespace pumice::kir {

namespace {

/// An fp16 number as a finite part to pack, and bits to add. SwiftShader packs an infinity as NaN,
/// and lets a NaN spill into the other half.
std::pair<Value, Value> without_specials(Value x) {
  Builder& k = x.builder();
  const auto bits = [&](double pattern) { return k.number(pattern, DType::u32); };
  if (k.dialect().strict_floats) return {x, bits(0)};
  const Value is_finite = apply(ScalarOp::abs, {x}) < INFINITY;
  const Value special =
      select(apply(ScalarOp::is_nan, {x}), bits(0x7e00), select(x < 0, bits(0xfc00), bits(0x7c00)));
  return {select(is_finite, x, x.like(0)), select(is_finite, bits(0), special)};
}

}  // namespace

Value pack_halves(Value low, Value high) {
  Builder& k = low.builder();
  if (k.dialect().fp16)
    return vector({low.cast(DType::f16), high.cast(DType::f16)}).bitcast({DType::u32});
  const auto [first, first_bits] = without_specials(nearest_half(low));
  const auto [second, second_bits] = without_specials(nearest_half(high));
  return k.emit(Op::pack_halves, {DType::u32}, {vector({first, second})}) | first_bits |
         (second_bits << 16);
}

Value unpack_half(Value bits, int64_t half) {
  Builder& k = bits.builder();
  if (k.dialect().fp16) return bits.bitcast(two_halves)[half].cast(DType::f32);
  return k.emit(Op::unpack_halves, {DType::f32, 2}, {bits})[half];
}

Value to_bits(Value value, DType dtype) {
  Builder& k = value.builder();
  switch (dtype) {
    case DType::boolean: return select(value, k.number(1, DType::u32), k.number(0, DType::u32));
    case DType::f16: return pack_halves(value, value.like(0));
    case DType::bf16: {
      const Value bits = value.bitcast({DType::u32});
      const Value nearest_even = (bits + 0x7fff + ((bits >> 16) & 1)) >> 16;
      return select(apply(ScalarOp::is_nan, {value}), bits.like(0x7fc0), nearest_even);
    }
    default: return value.cast(DType::u32) & ((1 << bits_of(dtype)) - 1);
  }
}

Value from_bits(Value bits, DType dtype) {
  const int spare = 32 - bits_of(dtype);
  switch (dtype) {
    case DType::boolean: return !equal(bits & 0xff, 0);
    case DType::f16: return unpack_half(bits, 0);
    case DType::bf16: return (bits << 16).bitcast({DType::f32});
    default: return (bits << spare).cast(widened(dtype)) >> spare;
  }
}

}  // namespace pumice::kir
