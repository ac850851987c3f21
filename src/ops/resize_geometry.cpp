#include "ops/resize_geometry.h"

#include <cmath>
#include <utility>

#include "base/integers.h"
#include "base/lists.h"
#include "ops/compose.h"

namespace pumice::ops {
namespace {

using Fractions = std::vector<Fraction>;

constexpr int64_t max_term = int64_t{1} << 24;
/// Outside any tensor that a device can hold, with room for a filter's offsets in 32 bits.
constexpr int32_t farthest = INT32_MAX - (1 << 19);

/// The first convergent of `value` that is the same float: 3/5 for 0.6f, which is what was meant.
Fraction as_fraction(double value) {
  require(std::abs(value) <= max_term, "{} is out of range for a scale or a region", value);
  int64_t p = std::lround(std::floor(value));
  int64_t q = 1;
  int64_t previous_p = 1;
  int64_t previous_q = 0;
  double rest = value - std::floor(value);
  const auto quotient = [&] { return static_cast<double>(p) / static_cast<double>(q); };
  while (static_cast<float>(quotient()) != static_cast<float>(value) &&
         rest * max_term > static_cast<double>(q)) {
    const auto term = static_cast<int64_t>(1 / rest);
    rest = 1 / rest - static_cast<double>(term);
    previous_p = std::exchange(p, term * p + previous_p);
    previous_q = std::exchange(q, term * q + previous_q);
  }
  return {p, q};
}

Fractions read_fractions(Builder& b, const Tensor& tensor, size_t count, std::string_view what) {
  require_shape(b, tensor, {static_cast<int64_t>(count)}, what);
  const Array values = b.contents(tensor);
  return map_each(sequence(0, static_cast<int>(count)),
                  [&](int i) { return as_fraction(read_real(values, i)); });
}

/// Older opsets write an empty tensor for an input that is left out.
bool is_given(const Call& call, size_t input) {
  return call.has_input(input) && !call.input(input).is_empty();
}

void apply_scales(Builder& b, const Call& call, std::vector<ResizedAxis>& axes) {
  const Fractions scales = read_fractions(b, call.input(2), axes.size(), "scales");
  for (size_t k = 0; k < axes.size(); ++k) {
    require(scales[k].numerator.constant() > 0, "every scale must be positive");
    axes[k].scale = scales[k];
    axes[k].output = axes[k].input * scales[k].numerator / scales[k].denominator;
  }
}

void apply_sizes(Builder& b, const Call& call, std::vector<ResizedAxis>& axes) {
  require_shape(b, call.input(3), {std::ssize(axes)}, "sizes");
  const Syms sizes = b.integers(call.input(3));
  for (size_t k = 0; k < axes.size(); ++k) {
    require(b.at_least(sizes[k], 0), "the sizes {} must not be negative", sizes);
    require(axes[k].input != 0 || b.equal(sizes[k], 0), "cannot resize an empty axis");
    axes[k].output = sizes[k];
    axes[k].scale =
        b.equal(sizes[k], axes[k].input) ? Fraction{1} : Fraction{sizes[k], axes[k].input};
  }
  const std::string policy =
      call.choice("keep_aspect_ratio_policy", {"stretch", "not_larger", "not_smaller"});
  if (policy == "stretch") return;
  Fraction common = axes[0].scale;
  for (const ResizedAxis& axis : axes) {
    const bool is_larger = b.at_least(axis.scale.numerator * common.denominator,
                                      common.numerator * axis.scale.denominator);
    if (is_larger == (policy == "not_smaller")) common = axis.scale;
  }
  for (ResizedAxis& axis : axes) {
    axis.scale = common;
    axis.output =
        (2 * axis.input * common.numerator + common.denominator) / (2 * common.denominator);
  }
}

/// From `start` to `end`, which are 0 at the first element and 1 at the last.
Line across_region(Builder& b, const ResizedAxis& axis, const Fraction& start,
                   const Fraction& end) {
  const Sym from = start.numerator * end.denominator * (axis.input - 1);
  const Sym to = end.numerator * start.denominator * (axis.input - 1);
  const Sym denominator = start.denominator * end.denominator;
  if (!b.at_least(axis.output, 2)) return {0, from + to, 2 * denominator};
  return {to - from, from * (axis.output - 1), denominator * (axis.output - 1)};
}

Line source_line(Builder& b, const std::string& mode, const ResizedAxis& axis) {
  const auto& [p, q] = axis.scale;
  if (mode == "asymmetric") return {q, 0, p};
  if (mode == "tf_half_pixel_for_nn") return {2 * q, q, 2 * p};
  if (mode == "half_pixel_symmetric")
    return {2 * q, q - p + axis.input * p - axis.output * q, 2 * p};
  if (mode != "half_pixel" && !b.at_least(axis.output, 2)) return {0, 0, 1};
  if (mode == "align_corners") return {axis.input - 1, 0, axis.output - 1};
  return {2 * q, q - p, 2 * p};
}

/// For lines whose arithmetic overflows 32 bits. The tables are constant, so no run pays for the
/// wide division.
Position look_up(Builder& b, const Line& line, const Sym& count, const Sym& i) {
  const auto wide = [](int64_t n) { return Expr::literal(Scalar::from_integer(n), DType::i64); };
  const int64_t length = b.fix(count);
  const int64_t slope = b.fix(line.slope);
  const int64_t offset = b.fix(line.offset);
  checked_add(checked_mul(slope, length), offset);
  const Expr denominator = wide(b.fix(line.denominator));
  const auto numerator = [&](const Index& k) {
    return Expr::index(k[0]).cast(DType::i64) * wide(slope) + wide(offset);
  };
  const auto is_rounded_up = [&](const Index& k) { return numerator(k) % denominator < 0; };
  const Tensor wholes = b.map({length}, [&](const Index& k) {
    const Expr whole = numerator(k) / denominator - is_rounded_up(k).cast(DType::i64);
    return min(max(whole, -farthest), farthest).cast(DType::i32);
  });
  const Tensor fractions = b.map({length}, [&](const Index& k) {
    const Expr rest = numerator(k) % denominator + select(is_rounded_up(k), denominator, 0);
    return rest.cast(DType::f32) / denominator.cast(DType::f32);
  });
  return {wholes({i}), fractions({i})};
}

}  // namespace

std::vector<ResizedAxis> resized_axes(Builder& b, const Call& call) {
  const Tensor& x = call.input(0);
  std::vector<ResizedAxis> axes = map_each(axes_attribute(call, x.rank()), [&](int axis) {
    return ResizedAxis{axis, x.dim(axis)};
  });
  require(is_given(call, 2) != is_given(call, 3), "exactly one of scales and sizes must be given");
  (is_given(call, 2) ? apply_scales : apply_sizes)(b, call, axes);

  const std::string mode =
      call.choice("coordinate_transformation_mode",
                  {"half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners",
                   "asymmetric", "tf_half_pixel_for_nn", "tf_crop_and_resize"});
  const bool crops = mode == "tf_crop_and_resize";
  const Fractions region =
      crops ? read_fractions(b, call.input(1), 2 * axes.size(), "roi") : Fractions();
  std::vector<ResizedAxis> changed;
  for (size_t k = 0; k < axes.size(); ++k) {
    ResizedAxis& axis = axes[k];
    const Fraction start = crops ? region[k] : Fraction{0};
    const Fraction end = crops ? region[axes.size() + k] : Fraction{1};
    const bool is_whole = start.numerator == 0 && end.numerator == end.denominator;
    if (is_whole && axis.scale.numerator == axis.scale.denominator) continue;
    if (b.at_least(axis.output, 1)) {
      axis.source = crops ? across_region(b, axis, start, end) : source_line(b, mode, axis);
    }
    changed.push_back(axis);
  }
  return changed;
}

Position locate(Builder& b, const Line& line, const Sym& count, const Sym& i) {
  const auto fits = [&](const Sym& value) {
    return b.at_least(INT32_MAX / 4, value) && b.at_least(value, INT32_MIN / 4);
  };
  if (!fits(line.slope * count) || !fits(line.offset) || !fits(line.denominator)) {
    return look_up(b, line, count, i);
  }
  const Sym numerator = line.slope * i + line.offset;
  const auto real = [](const Sym& value) { return Expr::index(value).cast(DType::f32); };
  return {Expr::index(numerator / line.denominator),
          real(numerator % line.denominator) / real(line.denominator)};
}

}  // namespace pumice::ops
