// Operators that read an image at positions held in a tensor.
#include "base/lists.h"
#include "ops/compose.h"
#include "ops/families.h"
#include "ops/interpolation.h"
#include "ops/products.h"
#include "ops/window.h"

namespace pumice::ops {
namespace {

/// Cubic sampling of more axes than this would load over 256 elements for each result.
constexpr int max_sampled_axes = 4;

Expr real_like(const Expr& other, const Sym& value) {
  return Expr::index(value).cast(other.dtype());
}

/// How to read an axis between its elements, and beyond its ends.
struct Sampler {
  Taps taps(const Expr& given, const Sym& extent) const {
    Expr position = min(max(given, -0x1p30), 0x1p30);
    if (mode == "nearest") return {tap(round(position).cast(DType::i32), 0, extent, 1)};
    if (padding == "border") {
      const Expr last = real_like(position, extent - 1);
      const double margin = aligns_corners ? 0 : 0.5;
      position = select(position < -margin, 0, select(position > last + margin, last, position));
    }
    const int radius = mode == "cubic" ? 2 : 1;
    return map_each(sequence(1 - radius, 1 + radius), [&](int offset) {
      const Expr distance = position - floor(position) - offset;
      const Expr weight = mode == "cubic" ? cubic_weight(distance, -0.75) : linear_weight(distance);
      return tap(floor(position).cast(DType::i32), offset, extent, weight);
    });
  }

  Tap tap(const Expr& whole, int offset, const Sym& extent, const Expr& weight) const {
    if (padding == "border") return {clamped(whole, offset, extent), weight};
    if (padding == "zeros")
      return {clamped(whole, offset, extent), weight, is_inside(whole, offset, extent)};
    // The mirrors stand on the outermost elements, or half an element beyond them.
    const Expr period = Expr::index(2 * (aligns_corners ? extent - 1 : extent));
    const Expr rest = (whole + offset) % period;
    const Expr phase = select(rest < 0, rest + period, rest);
    return {min(phase, period - phase - (aligns_corners ? 0 : 1)), weight};
  }

  /// The image `x[batch, channel]` at `position`, in at least fp32.
  Expr sample(const Tensor& x, const Sym& batch, const Sym& channel, const Exprs& position) const {
    require<UnsupportedError>(position.size() <= max_sampled_axes,
                              "sampling is limited to {} spatial axes", max_sampled_axes);
    const auto axes =
        map_each(sequence(0, x.rank() - 2), [&](int k) { return taps(position[k], x.dim(k + 2)); });
    return interpolate(axes, [&](const Exprs& source) {
      return widen(x.at(concatenated({Expr::index(batch), Expr::index(channel)}, source)));
    });
  }

  std::string mode = "linear";
  std::string padding = "zeros";
  bool aligns_corners = false;
};

Results lower_grid_sample(Builder& b, const Call& call) {
  b.keep_fp32();  // The grid holds positions.
  const Tensor& x = call.input(0);
  const Tensor& grid = float_input(call, 1);
  require(x.rank() >= 3 && grid.rank() == x.rank(), "a grid of {} does not fit an input of {}",
          grid.shape(), x.shape());
  const int axes = x.rank() - 2;
  const Syms places = sublist(grid.shape(), 1, axes + 1);
  require_shape(b, grid, concatenated(concatenated({x.dim(0)}, places), {axes}), "the grid");
  const Sampler sampler{call.choice("mode", {"linear", "nearest", "cubic"}),
                        call.choice("padding_mode", {"zeros", "border", "reflection"}),
                        call.flag("align_corners")};
  const Tensor image =
      is_float(x.dtype()) || sampler.mode == "nearest" ? x : cast(b, x, DType::f32);
  return b.map(concatenated({x.dim(0), x.dim(1)}, places), [&](const Index& i) {
    const Index place = concatenated({i[0]}, sublist(i, 2, i.size()));
    const Exprs position = map_each(sequence(0, axes), [&](int k) {
      // The grid lists the innermost axis first, and runs from -1 to 1.
      const Expr unit = widen(grid(concatenated(place, {axes - 1 - k}))) + 1;
      const Expr extent = real_like(unit, x.dim(k + 2));
      return sampler.aligns_corners ? unit * 0.5 * (extent - 1) : (unit * extent - 1) * 0.5;
    });
    return sampler.sample(image, i[0], i[1], position).cast(x.dtype());
  });
}

Results lower_affine_grid(Builder& b, const Call& call) {
  b.keep_fp32();  // The grid holds positions.
  const Tensor& theta = float_input(call, 0);
  const Syms size = b.integers(call.input(1));
  require(size.size() == 4 || size.size() == 5, "the size {} must have 4 or 5 entries", size);
  const int axes = static_cast<int>(size.size()) - 2;
  require_shape(b, theta, {size[0], axes, axes + 1}, "theta");
  const int inset = call.flag("align_corners") ? 1 : 0;
  const Syms shape = concatenated(concatenated({size[0]}, sublist(size, 2, size.size())), {axes});
  return b.map(shape, [&](const Index& i) {
    Expr sum = widen(theta({i[0], i.back(), axes}));
    for (int column = 0; column < axes; ++column) {
      const int axis = axes - column;
      const Expr unit =
          real_like(sum, 2 * i[axis] + 1 - inset) / real_like(sum, max(shape[axis] - inset, 1)) - 1;
      sum = sum + widen(theta({i[0], i.back(), column})) * unit;
    }
    return sum.cast(theta.dtype());
  });
}

/// What each tap of each window reads: batch, channels, the kernel's axes, then the output's.
Tensor deformed_windows(Builder& b, const Call& call, const Window& window) {
  const Tensor& x = float_input(call, 0);
  const Tensor& offsets = float_input(call, 2);
  const int axes = x.rank() - 2;
  const int64_t groups = call.integer("offset_group", 1);
  require(groups > 0 && b.equal(x.dim(1) % groups, 0),
          "{} channels do not divide into {} offset groups", x.dim(1), groups);
  const Sym taps = product(window.kernel);
  require_shape(b, offsets, concatenated({x.dim(0), taps * groups * axes}, window.output),
                "the offsets");
  if (call.has_input(4))
    require_shape(b, call.input(4), with(offsets.shape(), 1, taps * groups), "the mask");

  const Syms shape = concatenated(concatenated({x.dim(0), x.dim(1)}, window.kernel), window.output);
  return b.map(shape, [&](const Index& i) {
    const Index tap = sublist(i, 2, axes + 2);
    const Index place = sublist(i, axes + 2, i.size());
    const Sym row = i[1] / max(x.dim(1) / groups, 1) * taps + flatten(tap, window.kernel);
    const Index source = window.source(place, tap);
    const Exprs position = map_each(sequence(0, axes), [&](int k) {
      const Expr offset = widen(offsets(concatenated({i[0], row * axes + k}, place)));
      return real_like(offset, source[k]) + offset;
    });
    const Expr value = Sampler().sample(x, i[0], i[1], position);
    return call.has_input(4) ? value * widen(call.input(4)(concatenated({i[0], row}, place)))
                             : value;
  });
}

Results lower_deform_conv(Builder& b, const Call& call) {
  const Tensor& x = call.input(0);
  const Tensor& w = call.input(1);
  const Window window(b, call, x, kernel_of(call, w));
  const Groups groups(b, call, x, w);
  const Sym depth = product(window.kernel) * groups.channels;
  const Tensor windows = reshape(b, deformed_windows(b, call, window),
                                 {x.dim(0), groups.count, depth, product(window.output)});
  const Tensor filters =
      reshape(b, cast(b, w, windows.dtype()), {groups.count, groups.filters, depth});
  Tensor y = reshape(b, matrix_product(b, filters, windows),
                     concatenated({x.dim(0), w.dim(0)}, window.output));
  if (call.has_input(3)) y = add_bias(b, y, call.input(3));
  return cast(b, y, x.dtype());
}

}  // namespace

void add_sampling(Registry& operators) {
  operators["AffineGrid"] = lower_affine_grid;
  operators["DeformConv"] = lower_deform_conv;
  operators["GridSample"] = lower_grid_sample;
}

}  // namespace pumice::ops
