// Convolution, as a contraction whose left operand reads the window. No im2col buffer exists.
#include "base/lists.h"
#include "ops/compose.h"
#include "ops/families.h"
#include "ops/window.h"

namespace pumice::ops {
namespace {

/// A contraction with fewer channels than this cannot load whole vectors of them.
constexpr int64_t min_vector_channels = 8;

/// Adds the bias, if there is one, and returns to the input's type.
Tensor finish(Builder& b, const Call& call, const Tensor& sums) {
  if (call.has_input(2)) require_shape(b, call.input(2), {sums.dim(1)}, "the bias");
  return b.map(sums.shape(), [&](const Index& i) {
    const Expr y = call.has_input(2) ? sums(i) + widen(call.input(2)({i[1]})) : sums(i);
    return y.cast(call.input(0).dtype());
  });
}

Results lower_conv(Builder& b, const Call& call) {
  const Tensor& x = call.input(0);
  const Tensor& w = call.input(1);
  require(w.rank() >= 3, "the weights must have a rank of at least 3, but are {}", w.shape());
  const Window window(b, call, x, sublist(w.shape(), 2, w.rank()));
  require(!call.has("kernel_shape") || call.ints("kernel_shape") == ir::capacity_of(window.kernel),
          "kernel_shape is {}, but the weights are {}", call.ints("kernel_shape"), w.shape());
  const int64_t groups = call.integer("group", 1);
  const int64_t channels = b.fix(w.dim(1));
  require(groups > 0 && b.fix(w.dim(0)) % groups == 0,
          "{} output channels do not divide into {} groups", w.dim(0), groups);
  require(b.equal(x.dim(1), Sym(channels) * groups),
          "the input has {} channels, but the weights {} in {} group(s) take {}", x.dim(1),
          w.shape(), groups, Sym(channels) * groups);

  // Memory runs along the channels if there are enough, and along the window's rows otherwise.
  const bool channels_last = channels >= min_vector_channels;
  const Syms inner = channels_last ? concatenated(window.kernel, {channels})
                                   : concatenated({channels}, window.kernel);
  const int64_t filters = b.fix(w.dim(0)) / groups;
  const Syms grouped = concatenated({x.dim(0), groups, filters}, window.output);
  const Tensor sums = b.contract(grouped, inner, [&](const Index& i, const Index& r) {
    const Sym& channel = channels_last ? r.back() : r.front();
    const Index tap = channels_last ? sublist(r, 0, r.size() - 1) : sublist(r, 1, r.size());
    const Index source = window.source(sublist(i, 3, i.size()), tap);
    const Expr pixel = x(concatenated({i[0], i[1] * channels + channel}, source));
    return std::pair(select(window.in_input(source), pixel, 0),
                     w(concatenated({i[1] * filters + i[2], channel}, tap)));
  });
  const Syms shape = concatenated({x.dim(0), groups * filters}, window.output);
  return finish(b, call, reshape(b, sums, shape));
}

}  // namespace

void add_convolutions(Registry& operators) { operators["Conv"] = lower_conv; }

}  // namespace pumice::ops
