#include "kir/bits.h"

#include "kir/rounding.h"

namespace pumice::kir {

Value pack_halves(Value low, Value high) {
  Builder& k = low.builder();
  if (k.dialect().fp16)
    return vector({low.cast(DType::f16), high.cast(DType::f16)}).bitcast({DType::u32});
  return k.emit(Op::pack_halves, {DType::u32}, {vector({nearest_half(low), nearest_half(high)})});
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
