// Pooling over regions of interest. Lists by axis hold the rows' entry, then the columns'.
#include <limits>

#include "base/lists.h"
#include "ops/compose.h"
#include "ops/families.h"
#include "ops/interpolation.h"

namespace pumice::ops {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();
/// Bounds the work of a region: its bins may be this many times as long as the image.
constexpr int64_t max_overhang = 16;

const Tensor& image_input(const Call& call) {
  const Tensor& x = float_input(call, 0);
  require(x.rank() == 4, "the input must have rank 4, but is {}", x.shape());
  return x;
}

/// The most that the int32 `count` is anywhere in `shape`, and at least 1. It sizes a reduction.
Sym most(Builder& b, const Syms& shape, const Builder::Element& count) {
  const Tensor top =
      b.reduce(ScalarOp::max, {1}, shape, [&](const Index&, const Index& r) { return count(r); });
  const Sym value = b.integers(top)[0];
  return b.at_least(value, 1) ? value : 1;
}

/// One axis of RoiAlign's regions, cut into `bins`.
class AlignedAxis {
 public:
  AlignedAxis(const Call& call, int axis, int64_t bins)
      : call_(call),
        extent_(call.input(0).dim(2 + axis)),
        column_(1 - axis),
        bins_(static_cast<double>(bins)),
        is_centred_(call.choice("coordinate_transformation_mode",
                                {"half_pixel", "output_half_pixel"}) == "half_pixel") {}

  /// The number of samples in each bin of a region.
  Expr samples(const Sym& region) const {
    const int64_t ratio = call_.integer("sampling_ratio", 0);
    if (ratio > 0) return Expr::index(ratio);
    // Checked by a product, since a device's quotient may land just above a whole number.
    const Expr nearest = round(min(max(length(region) / bins_, 0), 0x1p30));
    return select(nearest * bins_ < length(region), nearest + 1, nearest).cast(DType::i32);
  }

  Sym most_samples(Builder& b) const {
    const int64_t ratio = call_.integer("sampling_ratio", 0);
    const Sym count =
        ratio > 0 ? ratio
                  : most(b, {call_.input(1).dim(0)}, [&](const Index& r) { return samples(r[0]); });
    require<UnsupportedError>(b.at_least(extent_ * max_overhang, count),
                              "a bin needs {} samples along an axis of {}", count, extent_);
    return count;
  }

  /// The lower or the upper element around a sample, as `side` is 0 or 1.
  Tap tap(const Sym& region, const Sym& bin, const Sym& sample, const Sym& side) const {
    const Expr size = length(region) / bins_;
    const auto real = [&](const Sym& value) { return Expr::index(value).cast(size.dtype()); };
    const Expr position = corner(region, 0) + real(bin) * size +
                          (real(sample) + 0.5) * size / samples(region).cast(size.dtype());
    const Expr held = min(max(position, 0), real(extent_ - 1));
    const Expr weight = linear_weight(held - floor(held) - real(side));
    return {clamped(floor(held).cast(DType::i32), side, extent_),
            select((position >= -1) & (position <= real(extent_)), weight, 0),
            Expr::index(sample) < samples(region)};
  }

 private:
  Expr corner(const Sym& region, int which) const {
    const Expr given = widen(call_.input(1)({region, column_ + 2 * which}));
    return given * call_.real("spatial_scale", 1) - (is_centred_ ? 0.5 : 0);
  }

  Expr length(const Sym& region) const {
    const Expr span = corner(region, 1) - corner(region, 0);
    return is_centred_ ? span : max(span, 1);
  }

  const Call& call_;
  Sym extent_;
  int column_;
  double bins_;
  bool is_centred_;
};

Results lower_roi_align(Builder& b, const Call& call) {
  b.keep_fp32();  // The regions hold positions.
  const Tensor& x = image_input(call);
  const Sym& regions = float_input(call, 1).dim(0);
  require_shape(b, call.input(1), {regions, 4}, "rois");
  require_shape(b, call.input(2), {regions}, "batch_indices");
  const Ints bins = {call.integer("output_height", 1), call.integer("output_width", 1)};
  require(bins[0] > 0 && bins[1] > 0 && call.integer("sampling_ratio", 0) >= 0,
          "the output's size must be positive, and sampling_ratio not negative");
  const AlignedAxis down(call, 0, bins[0]);
  const AlignedAxis across(call, 1, bins[1]);
  const bool averages = call.choice("mode", {"avg", "max"}) == "avg";

  // ONNX's maximum is that of the weighted elements, not of the samples that they add up to.
  const Tensor pooled = b.reduce(
      averages ? ScalarOp::add : ScalarOp::max, {regions, x.dim(1), bins[0], bins[1]},
      {down.most_samples(b), across.most_samples(b), 2, 2}, [&](const Index& i, const Index& r) {
        const Tap row = down.tap(i[0], i[2], r[0], r[2]);
        const Tap column = across.tap(i[0], i[3], r[1], r[3]);
        const Expr batch = checked_nonnegative(call.input(2)({i[0]}), x.dim(0));
        const Expr pixel = widen(x.at({batch, Expr::index(i[1]), row.index, column.index}));
        return select(row.exists & column.exists, row.weight * column.weight * pixel,
                      averages ? 0 : -infinity);
      });
  return b.map(pooled.shape(), [&](const Index& i) {
    const Expr count = down.samples(i[0]) * across.samples(i[0]);
    const Expr y = averages ? pooled(i) / count.cast(pooled.dtype()) : pooled(i);
    return select(count > 0, y, 0).cast(x.dtype());
  });
}

/// Where bin `bin` of `bins` of a region of MaxRoiPool starts along an axis, and its length.
std::pair<Expr, Expr> bin_span(const Call& call, int axis, int64_t bins, const Sym& region,
                               const Sym& bin) {
  const auto corner = [&](int which) {
    const Expr scaled =
        widen(call.input(1)({region, 2 - axis + 2 * which})) * call.real("spatial_scale", 1);
    const Expr whole = floor(min(abs(scaled), 0x1p30) + 0.5).cast(DType::i32);
    return select(scaled < 0, -whole, whole).cast(DType::i64);
  };
  const Expr length = max(corner(1) - corner(0) + 1, 1);
  const auto wide = [](const Sym& a) { return Expr::index(a).cast(DType::i64); };
  const auto edge = [&](const Expr& numerator) {
    const Expr position = corner(0) + numerator / wide(bins);
    return min(max(position, 0), wide(call.input(0).dim(2 + axis))).cast(DType::i32);
  };
  const Expr first = edge(length * wide(bin));
  return {first, edge(length * wide(bin + 1) + wide(bins - 1)) - first};
}

Results lower_max_roi_pool(Builder& b, const Call& call) {
  b.keep_fp32();  // The regions hold positions.
  const Tensor& x = image_input(call);
  const Tensor& rois = float_input(call, 1);
  require_shape(b, rois, {rois.dim(0), 5}, "rois");
  const auto& bins = call.attribute<Ints>("pooled_shape");
  require(bins.size() == 2 && bins[0] > 0 && bins[1] > 0,
          "pooled_shape is {}, but must be 2 positive numbers", bins);
  const auto span = [&](int axis, const Index& i) {
    return bin_span(call, axis, bins[axis], i[0], i[2 + axis]);
  };
  const Syms inner = map_each(sequence(0, 2), [&](int axis) {
    return most(b, {rois.dim(0), 1, bins[0], bins[1]},
                [&](const Index& i) { return span(axis, i).second; });
  });
  const Tensor top = b.reduce(
      ScalarOp::max, {rois.dim(0), x.dim(1), bins[0], bins[1]}, inner,
      [&](const Index& i, const Index& r) {
        // Beyond the end of its bin, a step repeats the last element.
        const auto source = [&](int axis) {
          const auto [first, length] = span(axis, i);
          return clamped(first + min(Expr::index(r[axis]), length - 1), 0, x.dim(2 + axis));
        };
        const Expr batch = checked_nonnegative(rois({i[0], 0}).cast(DType::i32), x.dim(0));
        return x.at({batch, Expr::index(i[1]), source(0), source(1)});
      });
  return b.map(top.shape(), [&](const Index& i) {
    return select((span(0, i).second > 0) & (span(1, i).second > 0), top(i), 0);
  });
}

}  // namespace

void add_regions(Registry& operators) {
  operators["MaxRoiPool"] = lower_max_roi_pool;
  operators["RoiAlign"] = lower_roi_align;
}

}  // namespace pumice::ops
