#include "ops/interpolation.h"

#include "base/lists.h"

namespace pumice::ops {
namespace {

Expr interpolate_after(const Exprs& chosen, const std::vector<Taps>& axes,
                       const std::function<Expr(const Exprs&)>& element) {
  if (chosen.size() == axes.size()) return element(chosen);
  const Exprs terms = map_each(axes[chosen.size()], [&](const Tap& tap) {
    const Expr value = interpolate_after(concatenated(chosen, {tap.index}), axes, element);
    return select(tap.exists, value * tap.weight.cast(value.dtype()), 0);
  });
  return std::accumulate(terms.begin() + 1, terms.end(), terms.front());
}

}  // namespace

Expr interpolate(const std::vector<Taps>& axes, const std::function<Expr(const Exprs&)>& element) {
  return interpolate_after({}, axes, element);
}

Expr linear_weight(const Expr& distance) { return max(1 - abs(distance), 0); }

Expr cubic_weight(const Expr& distance, double coefficient) {
  const Expr d = min(abs(distance), 2);
  // Keys' kernel, factored so that it is exactly 0 at whole distances.
  const Expr inner = (d - 1) * ((d * (coefficient + 2) - 1) * d - 1);
  const Expr outer = (d - 1) * (d - 2) * (d - 2) * coefficient;
  return select(d <= 1, inner, outer);
}

Expr clamped(const Expr& index, const Sym& offset, const Sym& extent) {
  if (index.kind() == Expr::Kind::index) {
    return Expr::index(min(max(index.sym() + offset, 0), extent - 1));
  }
  return min(max(index + Expr::index(offset), 0), Expr::index(extent - 1));
}

Expr is_inside(const Expr& index, const Sym& offset, const Sym& extent) {
  if (index.kind() == Expr::Kind::index) return ir::within(index.sym() + offset, extent);
  return (index >= Expr::index(-offset)) & (index < Expr::index(extent - offset));
}

}  // namespace pumice::ops
