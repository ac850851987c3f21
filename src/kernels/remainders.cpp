#include "kernels/remainders.h"

#include <array>
#include <cmath>

#include "base/float_fields.h"
#include "kernels/bounds.h"

namespace pumice::kernels {
namespace {

using kir::Value;

/// A finite float's magnitude.
struct Parts {
  explicit Parts(Value x)
      : word(x.dtype() == DType::f64 ? DType::u64 : DType::u32),
        fraction_bits(x.dtype() == DType::f64 ? 52 : fp32_mantissa) {
    const Value bits = abs(x).bitcast({word});
    const Value field = (bits >> fraction_bits).cast(DType::i32);
    exponent = at_least(field, 1);
    significand = bits - ((exponent - 1).cast(word) << fraction_bits);
  }

  DType word;
  int fraction_bits;
  Value exponent;  ///< With its bias. A subnormal number has that of the least normal one.
  Value significand;
};

}  // namespace

// Long division, which takes as many bits at a step as a word has to spare.
Value float_remainder(Value a, Value b) {
  kir::Builder& k = a.builder();
  const Parts x(a);
  const Parts y(b);
  const int spare = bits_of(x.word) - x.fraction_bits - 1;
  const Value divisor = at_least(y.significand, 1);
  const auto step = [&](Value rest, Value bits_left) {
    return (rest << at_most(at_least(bits_left, 0), spare).cast(x.word)) % divisor;
  };

  constexpr int usual_steps = 3;
  Value usual = x.significand;
  Value bits_left = x.exponent - y.exponent;
  for (int i = 0; i < usual_steps; ++i) {
    usual = step(usual, bits_left);
    bits_left = bits_left - spare;
  }
  const kir::Variable rest(usual);
  k.when(bits_left.like(0) < bits_left, [&] {
    const Value steps = (bits_left + (spare - 1)) / bits_left.like(spare);
    const int most_steps = (1 << spare) / spare;  // the exponent has as many bits as are spare
    k.loop(k.index(steps, most_steps + 1),
           [&](const Sym& i) { rest.set(step(rest.get(), bits_left - k.value(i * spare))); });
  });

  const Value unit = (y.exponent.cast(y.word) << y.fraction_bits).bitcast({b.dtype()});
  const Value magnitude = rest.get().cast(a.dtype()) * std::ldexp(1, -y.fraction_bits) * unit;
  const Value is_defined = (abs(a) < INFINITY) & (b.like(0) < abs(b));
  const Value reduced = select(abs(a) < abs(b), a, select(a < 0, -magnitude, magnitude));
  return select(is_defined, reduced, a.like(NAN));
}

// After Payne and Hanek: of the bits of 1 / 2 pi, only 64 reach the phase, and the exponent says
// which. Those before them make whole turns.
Value phase_of(Value angle) {
  // The point is after the first word.
  constexpr std::array<uint32_t, 7> turns_per_radian = {
      0, 0x28be60db, 0x9391054a, 0x7f09d5f4, 0x7d4d3770, 0x36d8a566, 0x4f10e410};
  constexpr int words_skipped_at_most = 4;
  const Parts x(angle);
  // A significand counts in units of 2^(exponent - bias - 23).
  const Value skipped = (x.exponent - (fp32_bias + fp32_mantissa - 32)).cast(DType::u32);
  const auto word = [&](int after) {
    Value found = skipped.like(turns_per_radian[after]);
    for (int i = 1; i <= words_skipped_at_most; ++i)
      found = select(equal(skipped >> 5, i), skipped.like(turns_per_radian[i + after]), found);
    return found;
  };
  const auto window = [&](int after) {
    const Value shift = skipped & 31;
    return (word(after) << shift) | ((word(after + 1) >> 1) >> (shift.like(31) - shift));
  };
  // The high half of the product with the second word, from factors that fit in 32 bits together.
  const Value fine = window(1) >> 12;
  const Value carried =
      (((x.significand >> 12) * fine) >> 8) + (((x.significand & 4095) * fine) >> 20);
  return x.significand * window(0) + carried;
}

}  // namespace pumice::kernels
