#include "ops/steps.h"

#include "base/lists.h"
#include "ops/compose.h"

namespace pumice::ops {
namespace {

/// Each step takes time to compile and to record, even if its kernels exist.
constexpr int64_t max_steps = 8192;

}  // namespace

Tensor stored(Builder& b, const Syms& shape, const Builder::Element& element) {
  // No pass copies a sum into its readers. It needs two terms, since the Builder turns a sum of one
  // into a map, so the second is zero.
  return b.reduce(ScalarOp::add, shape, {2}, [&](const Index& i, const Index& r) {
    return select(Expr::nonnegative(-r[0]), element(i), 0);
  });
}

int64_t steps_for(const Sym& length) {
  const int64_t steps = length.range().hi;
  require<UnsupportedError>(
      steps <= max_steps, "a sequence of up to {} steps exceeds the limit of {}", steps, max_steps);
  return steps;
}

Step::Step(Builder& b, int64_t number, Sym length) : length_(std::move(length)) {
  // Loads of a constant whose elements are all equal become literals, hence the second one.
  number_ = b.constant(Array({2}, std::vector{static_cast<int32_t>(number), -1}))({0});
}

Expr Step::time() const { return min(number_, Expr::index(length_ - 1)); }

Expr Step::exists() const {
  return length_.is_constant() ? ir::boolean(true) : is_among_first(Expr::index(length_));
}

Tensor stack_steps(Builder& b, const Tensors& results, const Sym& length, const Tensor& like) {
  const Syms shape = concatenated({length}, like.shape());
  if (results.empty() || like.is_empty()) return filled(b, shape, Expr::number(0, like.dtype()));
  const Tensors rows = map_each(
      results, [&](const Tensor& result) { return reshape(b, result, with(shape, 0, 1)); });
  return b.map(shape, concat(b, rows, 0));
}

}  // namespace pumice::ops
