// Convolution, as a contraction whose left operand reads the window. No im2col buffer exists.
#include "base/lists.h"
#include "ops/compose.h"
#include "ops/families.h"
#include "ops/products.h"
#include "ops/window.h"

namespace pumice::ops {
namespace {

/// A contraction with fewer channels than this cannot load whole vectors of them.
constexpr int64_t min_vector_channels = 8;

using WindowFactors =
    std::function<std::pair<Expr, Expr>(const Index& i, const Sym& channel, const Index& tap)>;

/// Sums products over a window's taps and a group's channels. Memory runs along the channels if
/// there are enough, and along the window's rows otherwise.
Tensor contract_window(Builder& b, const Syms& shape, int64_t channels, const Syms& taps,
                       const WindowFactors& factors) {
  if (channels >= min_vector_channels) {
    return b.contract(shape, concatenated(taps, {channels}), [&](const Index& i, const Index& r) {
      return factors(i, r.back(), sublist(r, 0, taps.size()));
    });
  }
  return b.contract(shape, concatenated({channels}, taps), [&](const Index& i, const Index& r) {
    return factors(i, r.front(), sublist(r, 1, r.size()));
  });
}

/// What one step of a transposed window contributes, over all its axes.
struct Contribution {
  /// `place` holds a row and a phase for each axis.
  Contribution(const std::vector<Phases>& axes, const Index& place, const Index& step) {
    for (size_t k = 0; k < axes.size(); ++k) {
      const Phases::Contribution own = axes[k].at(place[2 * k], place[2 * k + 1], step[k]);
      tap.push_back(own.tap);
      source.push_back(own.source);
      has_tap = has_tap & own.has_tap;
      has_source = has_source & own.has_source;
    }
  }

  Index tap;
  Index source;
  Expr has_tap = ir::boolean(true);
  Expr has_source = ir::boolean(true);
};

/// `leading`, then a row and a phase for each axis, so that a reshape interleaves the phases.
Syms phased_shape(Syms leading, const std::vector<Phases>& axes) {
  for (const Phases& axis : axes) leading.insert(leading.end(), {axis.rows(), axis.stride});
  return leading;
}

/// From the phased shape to batch, channels and space. The last row may lack some phases.
Tensor interleave(Builder& b, const Tensor& phased, const Sym& channels,
                  const std::vector<Phases>& axes) {
  Syms whole = {phased.dim(0), channels};
  Syms cropped = whole;
  for (const Phases& axis : axes) {
    whole.push_back(axis.rows() * axis.stride);
    cropped.push_back(axis.output);
  }
  const Tensor y = reshape(b, phased, whole);
  return cropped == whole ? y : b.map(cropped, y);
}

/// Adds the bias, if there is one, and returns to the input's type.
Tensor finish(Builder& b, const Call& call, const Tensor& sums) {
  return cast(b, call.has_input(2) ? add_bias(b, sums, call.input(2)) : sums,
              call.input(0).dtype());
}

Results lower_conv(Builder& b, const Call& call) {
  return finish(b, call, convolve(b, call, call.input(0), call.input(1)));
}

Results lower_conv_transpose(Builder& b, const Call& call) {
  const Tensor& x = call.input(0);
  const Tensor& w = call.input(1);
  const Syms kernel = kernel_of(call, w);
  const Groups groups(b, call, x, w, true);
  const auto axes = transposed_window(b, call, sublist(x.shape(), 2, x.rank()), kernel);
  const Tensor sums = contract_window(
      b, phased_shape({x.dim(0), groups.count, groups.filters}, axes), groups.channels,
      map_each(axes, [](const Phases& axis) { return axis.steps(); }),
      [&](const Index& i, const Sym& channel, const Index& step) {
        const Contribution at(axes, sublist(i, 3, i.size()), step);
        const Sym c = i[1] * groups.channels + channel;
        return std::pair(select(at.has_source, x(concatenated({i[0], c}, at.source)), 0),
                         select(at.has_tap, w(concatenated({c, i[2]}, at.tap)), 0));
      });
  return finish(b, call, interleave(b, sums, groups.count * groups.filters, axes));
}

/// A transposed convolution whose weights are the identity, so a sum.
Results lower_col2im(Builder& b, const Call& call) {
  const Tensor& x = call.input(0);
  const Window window(b, call, b.integers(call.input(1)), b.integers(call.input(2)));
  const Sym channels = x.dim(1) / product(window.kernel);
  require_shape(b, x, {x.dim(0), channels * product(window.kernel), product(window.output)},
                "the input");
  std::vector<Phases> axes;
  for (size_t k = 0; k < window.kernel.size(); ++k) {
    axes.push_back({window.output[k], window.kernel[k], window.strides[k], window.dilations[k],
                    window.pads_before[k], window.input[k]});
  }
  const Tensor sums = b.reduce(
      ScalarOp::add, phased_shape({x.dim(0), channels}, axes),
      map_each(axes, [](const Phases& axis) { return axis.steps(); }),
      [&](const Index& i, const Index& step) {
        const Contribution at(axes, sublist(i, 2, i.size()), step);
        const Sym row = i[1] * product(window.kernel) + flatten(at.tap, window.kernel);
        return select(at.has_source, widen(x({i[0], row, flatten(at.source, window.output)})), 0);
      });
  return cast(b, interleave(b, sums, channels, axes), x.dtype());
}

Results lower_causal_conv(Builder& b, const Call& call) {
  const Tensor& x = float_input(call, 0);
  const Tensor& w = call.input(1);
  require(x.rank() == 3, "the input must have rank 3, but is {}", x.shape());
  require_shape(b, w, {x.dim(1), 1, w.dim(-1)}, "the weight");
  const int64_t dilation = call.integer("dilation", 1);
  require(dilation > 0 && b.at_least(w.dim(2), 1),
          "the kernel and the dilation must be at least 1");
  const Syms state_shape = with(x.shape(), 2, (w.dim(2) - 1) * dilation);
  const Tensor past =
      call.has_input(3) ? call.input(3) : filled(b, state_shape, Expr::number(0, x.dtype()));
  require_shape(b, past, state_shape, "past_state");

  const Tensor all = concat(b, {past, x}, 2);
  Tensor sums = b.contract(x.shape(), {w.dim(2)}, [&](const Index& i, const Index& k) {
    return std::pair(all({i[0], i[1], i[2] + k[0] * dilation}), w({i[1], 0, k[0]}));
  });
  if (call.has_input(2)) sums = add_bias(b, sums, call.input(2));
  const bool is_gated = call.choice("activation", {"none", "silu", "swish"}) != "none";
  const Tensor y = b.map(x.shape(), [&](const Index& i) {
    return (is_gated ? sums(i) / (1 + exp(-sums(i))) : sums(i)).cast(x.dtype());
  });
  return Tensors{
      y, b.map(state_shape, [&](const Index& i) { return all(with(i, 2, i[2] + x.dim(2))); })};
}

}  // namespace

Groups::Groups(Builder& b, const Call& call, const Tensor& x, const Tensor& w, bool is_transposed)
    : count(call.integer("group", 1)), channels(b.fix(w.dim(1))), filters(b.fix(w.dim(0))) {
  require(count > 0 && filters % count == 0, "{} {} channels do not divide into {} groups", filters,
          is_transposed ? "input" : "output", count);
  filters /= count;
  if (is_transposed) std::swap(channels, filters);
  require(b.equal(x.dim(1), Sym(channels) * count),
          "the input has {} channels, but the weights {} in {} group(s) take {}", x.dim(1),
          w.shape(), count, Sym(channels) * count);
}

Syms kernel_of(const Call& call, const Tensor& w) {
  require(w.rank() >= 3, "the weights must have a rank of at least 3, but are {}", w.shape());
  Syms kernel = sublist(w.shape(), 2, w.rank());
  require(!call.has("kernel_shape") || !std::ranges::all_of(kernel, &Sym::is_constant) ||
              call.ints("kernel_shape") == ir::capacity_of(kernel),
          "kernel_shape is {}, but the weights are {}", call.ints("kernel_shape"), w.shape());
  return kernel;
}

Tensor convolve(Builder& b, const Call& call, const Tensor& x, const Tensor& w) {
  const Window window(b, call, x, kernel_of(call, w));
  const Groups groups(b, call, x, w);
  // A single group gets no axis, so that the sums are stored in the shape that the model knows.
  const Syms leading = groups.count == 1 ? Syms{x.dim(0), groups.filters}
                                         : Syms{x.dim(0), groups.count, groups.filters};
  const Tensor sums = contract_window(
      b, concatenated(leading, window.output), groups.channels, window.kernel,
      [&](const Index& i, const Sym& channel, const Index& tap) {
        const Sym group = groups.count == 1 ? 0 : i[1];
        const Sym filter = group * groups.filters + i[leading.size() - 1];
        const Index source = window.source(sublist(i, leading.size(), i.size()), tap);
        const Expr pixel = x(concatenated({i[0], group * groups.channels + channel}, source));
        return std::pair(select(window.in_input(source), pixel, 0),
                         w(concatenated({filter, channel}, tap)));
      });
  return reshape(b, sums, concatenated({x.dim(0), groups.count * groups.filters}, window.output));
}

Tensor add_bias(Builder& b, const Tensor& sums, const Tensor& bias) {
  require_shape(b, bias, {sums.dim(1)}, "the bias");
  return b.map(sums.shape(), [&](const Index& i) { return sums(i) + widen(bias({i[1]})); });
}

void add_convolutions(Registry& operators) {
  operators["CausalConvWithState"] = lower_causal_conv;
  operators["Col2Im"] = lower_col2im;
  operators["Conv"] = lower_conv;
  operators["ConvTranspose"] = lower_conv_transpose;
}

}  // namespace pumice::ops
