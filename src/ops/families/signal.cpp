// Fourier transforms, their windows, and mel filters.
#include <cmath>
#include <numbers>

#include "base/integers.h"
#include "base/lists.h"
#include "ops/compose.h"
#include "ops/families.h"
#include "ops/fourier.h"
#include "ops/numbers.h"

namespace pumice::ops {
namespace {

/// The positive number in an input, which is optional if there is a `fallback`.
int64_t count_from(Builder& b, const Call& call, size_t input, std::string_view what,
                   const std::optional<Sym>& fallback = std::nullopt) {
  const bool is_default = fallback && !call.has_input(input);
  const int64_t value = b.fix(is_default ? *fallback : one_integer(b, call.input(input), what));
  require(value > 0, "{} must be positive, not {}", what, value);
  return value;
}

DType output_type(const Call& call) { return dtype_from_onnx(call.integer("output_datatype", 1)); }

/// 1 for a real signal and 2 for a complex one.
int64_t count_parts(Builder& b, const Tensor& signal) {
  require(is_float(signal.dtype()), "a signal must hold floats, not {}", signal.dtype());
  const int64_t parts = b.fix(signal.dim(-1));
  require(parts == 1 || parts == 2, "a signal's last axis must be 1 or 2, not {}", parts);
  return parts;
}

/// [..., length, parts] cut or padded to `length`. If it `is_half` of the spectrum of a real
/// signal, the other half is its conjugate mirror image.
Tensor fit_to_length(Builder& b, const Tensor& x, int64_t length, bool is_half) {
  const int axis = x.axis(-2);
  const auto padded = [&](const Index& i, const Sym& position) {
    return select(Expr::nonnegative(x.dim(axis) - 1 - position), widen(x(with(i, axis, position))),
                  0);
  };
  const Syms shape = with(with(x.shape(), axis, length), axis + 1, count_parts(b, x));
  return b.map(shape, [&](const Index& i) {
    if (!is_half) return padded(i, i[axis]);
    const Expr element = padded(i, min(i[axis], length - i[axis]));
    const Expr is_mirrored = Expr::nonnegative(i[axis] - length / 2 - 1);
    return select(is_mirrored & Expr::nonnegative(i.back() - 1), -element, element);
  });
}

Results lower_dft(Builder& b, const Call& call) {
  b.keep_fp32();  // the error of the strongest frequency would drown the weak ones
  const Tensor& x = call.input(0);
  const int axis =
      x.axis(call.has_input(2) ? b.fix(one_integer(b, call.input(2), "the axis")) : -2);
  require(axis < x.rank() - 1, "the last axis holds the parts of complex numbers");
  const bool inverse = call.flag("inverse");
  const bool takes_half = call.flag("onesided") && inverse;
  const bool gives_half = call.flag("onesided") && !inverse;
  const Sym natural = takes_half ? 2 * (x.dim(axis) - 1) : x.dim(axis);
  const int64_t length = count_from(b, call, 1, "dft_length", natural);

  std::vector<int> swapped = sequence(0, x.rank());
  std::swap(swapped[axis], swapped[x.rank() - 2]);
  const Tensor signal = fit_to_length(b, transpose(b, x, swapped), length, takes_half);
  const Tensor y = fourier_transform(b, signal, gives_half ? length / 2 + 1 : length, inverse);
  const double scale = inverse ? 1 / static_cast<double>(length) : 1;
  const Tensor result = b.map(with(y.shape(), y.rank() - 1, takes_half ? 1 : 2),
                              [&](const Index& i) { return (y(i) * scale).cast(x.dtype()); });
  return transpose(b, result, swapped);
}

Results lower_stft(Builder& b, const Call& call) {
  b.keep_fp32();
  const Tensor& given = call.input(0);
  require(given.rank() == 2 || given.rank() == 3,
          "the signal must have rank 2 or 3, but its shape is {}", given.shape());
  // PyTorch exports a real signal without the axis of its parts, and ONNX Runtime accepts that.
  const Tensor x = given.rank() == 2 ? reshape(b, given, {given.dim(0), given.dim(1), 1}) : given;
  const int64_t hop = count_from(b, call, 1, "frame_step");
  const Sym natural = call.has_input(2) ? call.input(2).dim(0) : x.dim(1);
  const int64_t length = count_from(b, call, 3, "frame_length", natural);
  if (call.has_input(2)) require_shape(b, call.input(2), {length}, "the window");
  if (!b.at_least(x.dim(1), length)) {
    fail<ModelError>("a signal of {} samples is shorter than a frame of {}", b.fix(x.dim(1)),
                     length);
  }
  const Syms shape = {x.dim(0), (x.dim(1) - length) / hop + 1, length, count_parts(b, x)};
  const Tensor frames = b.map(shape, [&](const Index& i) {
    const Expr sample = widen(x({i[0], i[1] * hop + i[2], i[3]}));
    return call.has_input(2) ? sample * widen(call.input(2)({i[2]})) : sample;
  });
  const int64_t bins = call.flag("onesided", true) ? length / 2 + 1 : length;
  return cast(b, fourier_transform(b, frames, bins, false), x.dtype());
}

/// The sum over k of `weights[k] * cos(k * angle)`, as the angle goes round once.
Tensor cosine_window(Builder& b, const Call& call, const std::vector<double>& weights) {
  const Sym size = one_integer(b, call.input(0), "the size");
  const DType dtype = output_type(call) == DType::f64 ? DType::f64 : DType::f32;
  const Expr period = Expr::index(call.flag("periodic", true) ? size : size - 1).cast(dtype);
  return b.map({size}, [&](const Index& i) {
    const Expr angle = Expr::index(i[0]).cast(dtype) / period * (2 * std::numbers::pi);
    Expr sum = weights[0];
    for (size_t k = 1; k < weights.size(); ++k) {
      sum = sum + cos(angle * static_cast<double>(k)) * weights[k];
    }
    return sum.cast(output_type(call));
  });
}

/// The frequency bins at which `filters` overlapping triangles begin, peak and end.
Array mel_edges(Builder& b, const Call& call, int64_t filters, int64_t length) {
  const auto rate = static_cast<double>(count_from(b, call, 2, "sample_rate"));
  const double lower = one_real(b, call.input(3), "lower_edge_hertz");
  const double upper = one_real(b, call.input(4), "upper_edge_hertz");
  require(lower >= 0 && lower <= upper && upper <= rate,
          "the edges {} and {} do not suit a sample rate of {}", lower, upper, rate);
  constexpr double corner_hertz = 700;  // the mel scale is linear below it, and logarithmic above
  const double low = std::log1p(lower / corner_hertz);
  Array edges = b.new_table(DType::f32, {checked_add(filters, 2)});
  const double step = (std::log1p(upper / corner_hertz) - low) / static_cast<double>(edges.size());
  for (int64_t i = 0; i < edges.size(); ++i) {
    const double frequency = corner_hertz * std::expm1(low + step * static_cast<double>(i));
    const double bin = std::floor((static_cast<double>(length) + 1) * frequency / rate);
    write_element(edges, i, Scalar::from_real(bin));
  }
  return edges;
}

Results lower_mel_weight_matrix(Builder& b, const Call& call) {
  const int64_t filters = count_from(b, call, 0, "num_mel_bins");
  const int64_t length = count_from(b, call, 1, "dft_length");
  const DType dtype = output_type(call) == DType::f64 ? DType::f64 : DType::f32;
  const Tensor edges = cast(b, b.constant(mel_edges(b, call, filters, length)), dtype);
  return b.map({length / 2 + 1, filters}, [&](const Index& i) {
    const Expr bin = Expr::index(i[0]).cast(dtype);
    const Expr peak = edges({i[1] + 1});
    const Expr foot = select(bin < peak, edges({i[1]}), edges({i[1] + 2}));
    const Expr slope = select(equal(foot, peak), 0, max((bin - foot) / (peak - foot), 0));
    return select(equal(bin, peak), 1, slope).cast(output_type(call));
  });
}

}  // namespace

void add_signal(Registry& operators) {
  operators["BlackmanWindow"] = [](Builder& b, const Call& call) {
    return cosine_window(b, call, {0.42, -0.5, 0.08});
  };
  operators["DFT"] = lower_dft;
  operators["HammingWindow"] = [](Builder& b, const Call& call) {
    return cosine_window(b, call, {call.real("alpha", 0.54), -call.real("beta", 0.46)});
  };
  operators["HannWindow"] = [](Builder& b, const Call& call) {
    return cosine_window(b, call, {0.5, -0.5});
  };
  operators["MelWeightMatrix"] = lower_mel_weight_matrix;
  operators["STFT"] = lower_stft;
}

}  // namespace pumice::ops
