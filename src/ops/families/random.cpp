// Random numbers. Each is a hash of the seed, of a count of draws and of its own position, so that
// threads share no state and every device gets the same bits.
#include <array>
#include <bit>
#include <cmath>
#include <numbers>

#include "ops/compose.h"
#include "ops/families.h"
#include "ops/numbers.h"
#include "ops/sorting.h"
#include "ops/steps.h"

namespace pumice::ops {
namespace {

using Words = std::array<Expr, 2>;

Expr exclusive_or(const Expr& a, const Expr& b) { return Expr::apply(ScalarOp::bit_xor, {a, b}); }
Expr shift_right(const Expr& a, double bits) {
  return Expr::apply(ScalarOp::shift_right, {a, bits});
}
Expr rotate_left(const Expr& a, double bits) {
  return Expr::apply(ScalarOp::shift_left, {a, bits}) | shift_right(a, 32 - bits);
}

/// Threefry-2x32 with 20 rounds (Salmon and others, 2011). It needs no product wider than 32 bits.
Words threefry(const Words& key, const Words& counter) {
  constexpr std::array rotations = {13, 15, 26, 6, 17, 29, 16, 24};
  const std::array keys = {key[0], key[1], exclusive_or(exclusive_or(key[0], key[1]), 0x1BD11BDA)};
  Words x = {counter[0] + keys[0], counter[1] + keys[1]};
  for (int round = 0; round < 20; ++round) {
    x[0] = x[0] + x[1];
    x[1] = exclusive_or(rotate_left(x[1], rotations[round % 8]), x[0]);
    if (round % 4 != 3) continue;
    const int injection = round / 4 + 1;
    x = {x[0] + keys[injection % 3], x[1] + keys[(injection + 1) % 3] + injection};
  }
  return x;
}

/// The top `bits` of a word, as a fraction below 1.
Expr fraction(const Expr& word, int bits, DType dtype) {
  return shift_right(word, 32 - bits).cast(dtype) * std::ldexp(1, -bits);
}

/// One node's random numbers for the elements of a shape.
class Draws {
 public:
  Draws(Builder& b, uint32_t seed, Syms shape)
      : state_(b.random_state()), shape_(std::move(shape)), seed_(seed) {}

  /// From 0 to just below 1, in steps that `dtype` holds exactly, widened.
  Expr uniform(const Index& i, DType dtype) const {
    const Words x = words(i);
    if (dtype == DType::f64) return fraction(x[0], 32, dtype) + fraction(x[1], 21, dtype) * 0x1p-32;
    return fraction(x[0], dtype == DType::bf16 ? 8 : dtype == DType::f16 ? 11 : 24, DType::f32);
  }

  /// Box and Muller's method.
  Expr normal(const Index& i) const {
    const Words x = words(i);
    const Expr radius = sqrt(-2 * log(1 - fraction(x[0], 24, DType::f32)));
    return radius * cos(fraction(x[1], 24, DType::f32) * (2 * std::numbers::pi));
  }

 private:
  Words words(const Index& i) const {
    const Words key = {exclusive_or(state_({0}), seed_), exclusive_or(state_({1}), state_({3}))};
    return threefry(key, {Expr::index(flatten(i, shape_)).cast(DType::u32), state_({2})});
  }

  Tensor state_;
  Syms shape_;
  uint32_t seed_;
};

uint32_t seed_of(const Call& call) {
  return std::bit_cast<uint32_t>(static_cast<float>(call.real("seed", 0)));
}

DType chosen_type(const Call& call, DType fallback) {
  return call.has("dtype") ? dtype_from_onnx(call.integer("dtype", 0)) : fallback;
}

/// An element of the result, in `widened(dtype)`.
using Distribution = Expr (*)(const Call& call, const Draws& draws, const Index& i, DType dtype);

Expr uniform(const Call& call, const Draws& draws, const Index& i, DType dtype) {
  const double low = call.real("low", 0);
  return draws.uniform(i, dtype) * (call.real("high", 1) - low) + low;
}

Expr normal(const Call& call, const Draws& draws, const Index& i, DType dtype) {
  return draws.normal(i).cast(widened(dtype)) * call.real("scale", 1) + call.real("mean", 0);
}

template <Distribution distribution, bool is_like_input>
Results lower_random(Builder& b, const Call& call) {
  const Syms shape =
      is_like_input ? call.input(0).shape() : ir::to_syms(call.attribute<Ints>("shape"));
  const DType dtype = chosen_type(call, is_like_input ? call.input(0).dtype() : DType::f32);
  require(is_float(dtype), "the result must hold floats, not {}", dtype);
  const Draws draws(b, seed_of(call), shape);
  return b.map(shape,
               [&](const Index& i) { return distribution(call, draws, i, dtype).cast(dtype); });
}

Results lower_bernoulli(Builder& b, const Call& call) {
  const Tensor& chances = call.input(0);
  const Draws draws(b, seed_of(call), chances.shape());
  return b.map(chances.shape(), [&](const Index& i) {
    const Expr chance = widen(chances(i));
    return (draws.uniform(i, chance.dtype()) < chance).cast(chosen_type(call, chances.dtype()));
  });
}

/// Each sample searches the running sums of the probabilities for a random part of their total.
Results lower_multinomial(Builder& b, const Call& call) {
  const Tensor& logits = call.input(0);
  require(logits.rank() == 2 && b.at_least(logits.dim(1), 1),
          "the input must be [batch, classes], with a class or more, not {}", logits.shape());
  const Sym last = logits.dim(1) - 1;
  const Tensor top = reduce_axes(b, ScalarOp::max, logits.shape(), {1}, logits);
  const Tensor odds = b.map(logits.shape(), [&](const Index& i) {
    return exp(widen(logits(i)) - widen(top.broadcast(i)));
  });
  const Tensor sums = stored(b, odds.shape(), prefix_scan(b, ScalarOp::add, odds, 1));
  const Syms shape = {logits.dim(0), call.integer("sample_size", 1)};
  const Draws draws(b, seed_of(call), shape);
  return b.map(shape, [&](const Index& i) {
    // Above zero, so that classes with no chance are passed over.
    const Expr part = (1 - draws.uniform(i, sums.dtype())) * sums({i[0], last});
    const Expr chosen =
        partition_point(last + 1, [&](const Expr& k) { return along(sums, i, 1, k) < part; });
    return chosen.cast(chosen_type(call, DType::i32));
  });
}

Results lower_dropout(Builder& b, const Call& call) {
  const Tensor& x = call.input(0);
  const bool is_training = call.has_input(2) && one_real(b, call.input(2), "training_mode") != 0;
  double ratio = is_training ? 0.5 : 0;
  if (is_training && call.has_input(1)) ratio = one_real(b, call.input(1), "the ratio");
  require(ratio >= 0 && ratio < 1, "the ratio must be at least 0 and below 1, not {}", ratio);
  const DType mask_type = call.flag("mask_like_input") ? x.dtype() : DType::boolean;
  if (ratio == 0) return Tensors{x, filled(b, x.shape(), Expr::number(1, mask_type))};
  const Draws draws(b, static_cast<uint32_t>(call.integer("seed", 0)), x.shape());
  const Tensor mask =
      b.map(x.shape(), [&](const Index& i) { return draws.uniform(i, DType::f32) >= ratio; });
  const Tensor y = b.map(x.shape(), [&](const Index& i) {
    return select(mask(i), widen(x(i)) * (1 / (1 - ratio)), 0).cast(x.dtype());
  });
  return Tensors{y, mask};
}

}  // namespace

void add_random(Registry& operators) {
  operators["Bernoulli"] = lower_bernoulli;
  operators["Dropout"] = lower_dropout;
  operators["Multinomial"] = lower_multinomial;
  operators["RandomNormal"] = lower_random<normal, false>;
  operators["RandomNormalLike"] = lower_random<normal, true>;
  operators["RandomUniform"] = lower_random<uniform, false>;
  operators["RandomUniformLike"] = lower_random<uniform, true>;
}

}  // namespace pumice::ops
