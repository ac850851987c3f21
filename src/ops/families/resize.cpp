// Resize, and its older name.
#include "base/lists.h"
#include "ops/compose.h"
#include "ops/families.h"
#include "ops/interpolation.h"
#include "ops/resize_geometry.h"

namespace pumice::ops {
namespace {

using ResizedAxes = std::vector<ResizedAxis>;

/// The taps of the axes that share a pass multiply.
constexpr size_t axes_per_pass = 2;

Syms resized_shape(Syms shape, const ResizedAxes& axes) {
  for (const ResizedAxis& axis : axes) shape[axis.axis] = axis.output;
  return shape;
}

bool shrinks(Builder& b, const ResizedAxis& axis) {
  return !b.at_least(axis.scale.numerator, axis.scale.denominator);
}

/// The line whose positions, rounded down, are those of `axis` rounded as the call asks.
Line rounding_line(Builder& b, const Call& call, const ResizedAxis& axis) {
  std::string mode =
      call.choice("nearest_mode", {"round_prefer_floor", "round_prefer_ceil", "floor", "ceil"});
  if (call.flag("ceil_when_shrinking") && shrinks(b, axis)) mode = "ceil";
  const auto& [slope, offset, denominator] = axis.source;
  if (mode == "floor") return axis.source;
  if (mode == "ceil") return {slope, offset + denominator - 1, denominator};
  const int tie = mode == "round_prefer_floor" ? 1 : 0;
  return {2 * slope, 2 * offset + denominator - tie, 2 * denominator};
}

Tensor take_nearest(Builder& b, const Call& call, const Tensor& x, const ResizedAxes& axes) {
  return b.map(resized_shape(x.shape(), axes), [&](const Index& i) {
    Exprs source = ir::index_exprs(i);
    for (const ResizedAxis& axis : axes) {
      const Position at = locate(b, rounding_line(b, call, axis), axis.output, i[axis.axis]);
      source[axis.axis] = clamped(at.whole, 0, axis.input);
    }
    return x.at(source);
  });
}

/// A linear or a cubic filter.
class Filter {
 public:
  Filter(const Call& call, bool is_cubic)
      : is_cubic_(is_cubic),
        coefficient_(call.real("cubic_coeff_a", -0.75)),
        excludes_outside_(call.flag("exclude_outside")) {}

  int radius() const { return is_cubic_ ? 2 : 1; }

  /// The element `offset` beyond `at.whole`, under a filter that is wider by `1 / scale`.
  Tap tap(const Position& at, const Sym& offset, const Sym& extent, const Expr& scale) const {
    const Expr distance = (Expr::index(offset).cast(DType::f32) - at.fraction) * scale;
    const Expr weight = is_cubic_ ? cubic_weight(distance, coefficient_) : linear_weight(distance);
    return {clamped(at.whole, offset, extent),
            excludes_outside_ ? select(is_inside(at.whole, offset, extent), weight, 0) : weight};
  }

  Taps taps(const Position& at, const Sym& extent) const {
    Taps all = map_each(sequence(1 - radius(), 1 + radius()),
                        [&](int offset) { return tap(at, offset, extent, 1); });
    if (!excludes_outside_) return all;
    Expr total = 0;
    for (const Tap& each : all) total = total + each.weight;
    for (Tap& each : all) each.weight = each.weight / total;
    return all;
  }

 private:
  bool is_cubic_;
  double coefficient_;
  bool excludes_outside_;
};

Tensor blend(Builder& b, const Filter& filter, const Tensor& x, const ResizedAxes& axes) {
  return b.map(resized_shape(x.shape(), axes), [&](const Index& i) {
    const auto taps = map_each(axes, [&](const ResizedAxis& axis) {
      return filter.taps(locate(b, axis.source, axis.output, i[axis.axis]), axis.input);
    });
    return interpolate(taps, [&](const Exprs& chosen) {
      Exprs source = ir::index_exprs(i);
      for (size_t k = 0; k < axes.size(); ++k) source[axes[k].axis] = chosen[k];
      return x.at(source);
    });
  });
}

/// Shrinks one axis under a filter so wide that every input element counts.
Tensor antialias(Builder& b, const Filter& filter, const Tensor& x, const ResizedAxis& axis) {
  const Sym& p = axis.scale.numerator;
  const Sym& q = axis.scale.denominator;
  const Sym reach = (q * filter.radius() + p - 1) / p;
  const auto tap = [&](const Sym& i, const Sym& k) {
    return filter.tap(locate(b, axis.source, axis.output, i), k + 1 - reach, axis.input,
                      Expr::index(p).cast(DType::f32) / Expr::index(q).cast(DType::f32));
  };
  const Tensor total =
      b.reduce(ScalarOp::add, {axis.output}, {2 * reach},
               [&](const Index& i, const Index& k) { return tap(i[0], k[0]).weight; });
  const Syms shape = resized_shape(x.shape(), {axis});
  return b.reduce(ScalarOp::add, shape, {2 * reach}, [&](const Index& i, const Index& k) {
    const Tap own = tap(i[axis.axis], k[0]);
    const Expr weight = own.weight / total({i[axis.axis]});
    return x.at(with(ir::index_exprs(i), axis.axis, own.index)) * weight.cast(x.dtype());
  });
}

Tensor apply_filter(Builder& b, const Call& call, const Filter& filter, const ResizedAxes& axes) {
  const DType dtype = call.input(0).dtype();
  Tensor y = cast(b, call.input(0), is_float(dtype) ? widened(dtype) : DType::f32);
  ResizedAxes plain;
  for (const ResizedAxis& axis : axes) {
    if (call.flag("antialias") && shrinks(b, axis)) {
      y = antialias(b, filter, y, axis);
    } else {
      plain.push_back(axis);
    }
  }
  for (size_t first = 0; first < plain.size(); first += axes_per_pass) {
    y = blend(b, filter, y, sublist(plain, first, std::min(first + axes_per_pass, plain.size())));
  }
  return b.map(y.shape(), [&](const Index& i) {
    return is_float(dtype) ? y(i).cast(dtype) : saturate(round(y(i)), dtype);
  });
}

/// Fills in what a region takes from outside the input.
Tensor extrapolate(Builder& b, const Call& call, const Tensor& y, const ResizedAxes& axes) {
  return b.map(y.shape(), [&](const Index& i) {
    Expr inside = ir::boolean(true);
    for (const ResizedAxis& axis : axes) {
      const Position at = locate(b, axis.source, axis.output, i[axis.axis]);
      inside = inside & is_inside(at.whole, 0, axis.input) &
               (is_inside(at.whole, 1, axis.input) | equal(at.fraction, 0));
    }
    return select(inside, y(i), call.real("extrapolation_value", 0));
  });
}

Results lower_resize(Builder& b, const Call& call) {
  const Tensor& x = call.input(0);
  const std::string mode = call.choice("mode", {"nearest", "linear", "cubic"});
  const ResizedAxes axes = resized_axes(b, call);
  const Syms shape = resized_shape(x.shape(), axes);
  if (axes.empty()) return x;
  if (!b.at_least(product(shape), 1)) return filled(b, shape, Expr::number(0, x.dtype()));
  const Tensor y = mode == "nearest" ? take_nearest(b, call, x, axes)
                                     : apply_filter(b, call, Filter(call, mode == "cubic"), axes);
  const bool crops =
      call.has("coordinate_transformation_mode") &&
      call.attribute<std::string>("coordinate_transformation_mode") == "tf_crop_and_resize";
  return crops ? extrapolate(b, call, y, axes) : y;
}

}  // namespace

void add_resize(Registry& operators) {
  operators["Resize"] = lower_resize;
  operators["Upsample"] = lower_resize;
}

}  // namespace pumice::ops
