#include "kir/int64.h"

#include "base/error.h"
#include "base/float_fields.h"

namespace pumice::kir {
namespace {

constexpr double two_to_32 = 4294967296.0;

/// Both are uint32.
struct Pair {
  Value low;
  Value high;
};

Pair split(Value x) {
  if (!x.is_constant()) return {x.bitcast(word_pair)[0], x.bitcast(word_pair)[1]};
  const auto bits = static_cast<uint64_t>(x.scalar().integer());
  const auto word = [&](uint32_t part) { return x.builder().number(part, DType::u32); };
  return {word(bits), word(bits >> 32U)};
}

Value join(const Pair& x, DType dtype) { return vector({x.low, x.high}).bitcast({dtype}); }

Value one_if(Value condition) {
  Builder& k = condition.builder();
  return select(condition, k.number(1, DType::u32), k.number(0, DType::u32));
}

Pair choose(Value condition, const Pair& yes, const Pair& no) {
  return {select(condition, yes.low, no.low), select(condition, yes.high, no.high)};
}

Pair zero_like(const Pair& x) { return {x.low.like(0), x.low.like(0)}; }
Value is_negative(const Pair& x) { return x.high.cast(DType::i32) < 0; }
Value sign_of(Value word) { return (word.cast(DType::i32) >> 31).cast(DType::u32); }
Value are_equal(const Pair& a, const Pair& b) {
  return equal(a.low, b.low) & equal(a.high, b.high);
}

Value is_less(const Pair& a, const Pair& b, DType dtype) {
  const DType half = is_signed(dtype) ? DType::i32 : DType::u32;
  return select(equal(a.high, b.high), a.low < b.low, a.high.cast(half) < b.high.cast(half));
}

Pair add(const Pair& a, const Pair& b) {
  const Value low = a.low + b.low;
  return {low, a.high + b.high + one_if(low < a.low)};
}

Pair subtract(const Pair& a, const Pair& b) {
  return {a.low - b.low, a.high - b.high - one_if(a.low < b.low)};
}

Pair negated_if(Value condition, const Pair& x) {
  return choose(condition, subtract(zero_like(x), x), x);
}

Pair magnitude(const Pair& x, DType dtype) {
  return is_signed(dtype) ? negated_if(is_negative(x), x) : x;
}

Pair multiply(const Pair& a, const Pair& b) {
  // The low words' product, from halves so small that no partial sum overflows.
  const Value first =
      (a.low >> 16) * (b.low & 0xffff) + (((a.low & 0xffff) * (b.low & 0xffff)) >> 16);
  const Value second = (a.low & 0xffff) * (b.low >> 16) + (first & 0xffff);
  const Value carried = (a.low >> 16) * (b.low >> 16) + (first >> 16) + (second >> 16);
  return {a.low * b.low, carried + a.low * b.high + a.high * b.low};
}

/// By a uint32 below 64. A word is never shifted by 32, which is undefined.
Pair shift_left(const Pair& x, Value count) {
  const Value within = count & 31;
  const Value crossing = x.low >> 1 >> (count.like(31) - within);
  return choose(count < 32, {x.low << within, (x.high << within) | crossing},
                {count.like(0), x.low << within});
}

Pair shift_right(const Pair& x, Value count, DType dtype) {
  const DType half = is_signed(dtype) ? DType::i32 : DType::u32;
  const Value within = count & 31;
  const Value high = (x.high.cast(half) >> within.cast(half)).cast(DType::u32);
  const Value crossing = x.high << 1 << (count.like(31) - within);
  return choose(count < 32, {(x.low >> within) | crossing, high},
                {high, is_signed(dtype) ? sign_of(x.high) : count.like(0)});
}

struct Division {
  Pair quotient;
  Pair rest;
};

/// Of unsigned numbers, a bit at a time. Most are indices, whose high words are 0: for those the
/// loop has no rounds.
Division divide(const Pair& a, const Pair& b) {
  Builder& k = a.low.builder();
  const Value zero = a.low.like(0);
  const Value is_short = equal(a.high | b.high, 0);
  const Value short_divisor = select(is_short, b.low, zero.like(1));
  // The dividend leaves `quotient` at the top as the quotient enters it at the bottom.
  Pair quotient = choose(is_short, {a.low / short_divisor, zero}, a);
  Pair rest = {a.low % short_divisor, zero};
  const auto carried = [&] {
    return std::vector{&quotient.low, &quotient.high, &rest.low, &rest.high};
  };
  const Sym rounds = k.index(select(is_short, k.value(0), k.value(64)), 65);
  k.loop_carrying(rounds, carried, [&](const Sym& /*round*/) {
    const Value overflows = is_negative(rest);
    rest = add(add(rest, rest), {quotient.high >> 31, zero});
    const Value fits = overflows | !is_less(rest, b, DType::u64);
    rest = choose(fits, subtract(rest, b), rest);
    quotient = add(add(quotient, quotient), {one_if(fits), zero});
  });
  return {quotient, rest};
}

Pair arithmetic(ScalarOp op, const Pair& a, const Pair& b, DType dtype) {
  switch (op) {
    case ScalarOp::add: return add(a, b);
    case ScalarOp::sub: return subtract(a, b);
    case ScalarOp::mul: return multiply(a, b);
    case ScalarOp::div:
    case ScalarOp::rem:
      invariant(!is_signed(dtype), "a kernel divides {} and not magnitudes", dtype);
      return op == ScalarOp::div ? divide(a, b).quotient : divide(a, b).rest;
    case ScalarOp::min: return choose(is_less(a, b, dtype), a, b);
    case ScalarOp::max: return choose(is_less(a, b, dtype), b, a);
    case ScalarOp::neg: return subtract(zero_like(a), a);
    case ScalarOp::abs: return magnitude(a, dtype);
    case ScalarOp::shift_left: return shift_left(a, b.low);
    case ScalarOp::shift_right: return shift_right(a, b.low, dtype);
    case ScalarOp::bit_not: return {!a.low, !a.high};
    default: return {apply(op, {a.low, b.low}), apply(op, {a.high, b.high})};  // and, or, xor
  }
}

Value applied(ScalarOp op, const Values& x) {
  const DType dtype = x.back().dtype();
  const Pair a = split(x[op == ScalarOp::select ? 1 : 0]);
  const Pair b = split(x.back());
  switch (op) {
    case ScalarOp::select: return join(choose(x[0], a, b), dtype);
    case ScalarOp::equal: return are_equal(a, b);
    case ScalarOp::less: return is_less(a, b, dtype);
    case ScalarOp::less_equal: return !is_less(b, a, dtype);
    default: return join(arithmetic(op, a, b, dtype), dtype);
  }
}

/// Of an unsigned number, with one rounding.
Value to_float(const Pair& x, DType to) {
  if (to == DType::f64) return x.high.cast(to) * two_to_32 + x.low.cast(to);
  // Drop as many bits as the high word has. The lowest one kept says whether any of them was set.
  const Value exponent = x.high.cast(DType::f32).bitcast({DType::u32}) >> fp32_mantissa;
  const Value dropped = select(equal(x.high, 0), exponent, exponent - (fp32_bias - 1));
  const Pair kept = shift_right(x, dropped, DType::u64);
  const Value sticky = one_if(!are_equal(shift_left(kept, dropped), x));
  // From two exact halves, because SwiftShader rounds a word of 32 bits twice.
  const Value word = kept.low | sticky;
  const Value rounded = (word >> 16).cast(DType::f32) * 65536 + (word & 0xffff).cast(DType::f32);
  return (rounded * ((dropped + fp32_bias) << fp32_mantissa).bitcast({DType::f32})).cast(to);
}

Pair from_float(Value x) {
  const Value size = apply(ScalarOp::abs, {x});
  const Value high = apply(ScalarOp::floor, {size * (1 / two_to_32)});
  return negated_if(x < 0, {(size - high * two_to_32).cast(DType::u32), high.cast(DType::u32)});
}

Value converted(Value x, DType to) {
  const DType from = x.dtype();
  if (is_float(from)) return join(from_float(x), to);
  if (!is_int64(from)) {
    const Value low = x.cast(DType::u32);
    return join({low, is_signed(from) ? sign_of(low) : low.like(0)}, to);
  }
  const Pair pair = split(x);
  if (!is_float(to)) return is_int64(to) ? join(pair, to) : pair.low.cast(to);
  const Value size = to_float(magnitude(pair, from), to);
  return is_signed(from) ? select(is_negative(pair), -size, size) : size;
}

}  // namespace

std::optional<Value> emulate_int64(const Instruction& instruction, const Values& operands) {
  if (operands.empty()) return std::nullopt;
  const Value x = operands.back();
  const Type& type = instruction.type;
  if (!is_int64(x.dtype()) && !is_int64(type.dtype)) return std::nullopt;
  if (instruction.op == Op::apply)
    return applied(static_cast<ScalarOp>(instruction.immediate), operands);
  if (instruction.op == Op::cast) return converted(x, type.dtype);
  if (instruction.op != Op::bitcast || x.type() == word_pair) return std::nullopt;
  if (type != word_pair) return x.bitcast(word_pair).bitcast(type);
  if (!x.is_constant()) return std::nullopt;
  return vector({split(x).low, split(x).high});
}

}  // namespace pumice::kir
