// Softmax and the norms, as chains of reductions. Fusion makes each chain one kernel.
#include "base/lists.h"
#include "ops/compose.h"
#include "ops/families.h"

namespace pumice::ops {
namespace {

template <bool logarithmic>
Results lower_softmax(Builder& b, const Call& call) {
  const Tensor& x = call.input(0);
  const int axis = x.axis(call.integer("axis", -1));
  const std::vector<int> axes = sequence(axis, call.flag("to_last_axis") ? x.rank() : axis + 1);
  const Tensor top =
      reduce_axes(b, ScalarOp::max, x.shape(), axes, [&](const Index& i) { return widen(x(i)); });
  const auto shifted = [&](const Index& i) { return widen(x(i)) - top.broadcast(i); };
  const Tensor sum = reduce_axes(b, ScalarOp::add, x.shape(), axes,
                                 [&](const Index& i) { return exp(shifted(i)); });
  return b.map(x.shape(), [&](const Index& i) {
    const Expr total = sum.broadcast(i);
    return (logarithmic ? shifted(i) - log(total) : exp(shifted(i)) * (1 / total)).cast(x.dtype());
  });
}

/// The mean and the reciprocal of the standard deviation of `x` over some axes, in at least fp32.
struct Moments {
  Moments(Builder& b, const Tensor& x, const std::vector<int>& axes, double epsilon)
      : x(x), mean(mean_over_axes(b, x.shape(), axes, x)) {
    // From the centred values: a difference of squares would cancel when the mean is large.
    const Tensor variance =
        mean_over_axes(b, x.shape(), axes, [&](const Index& i) { return centred(i) * centred(i); });
    scale = b.map(mean.shape(), [&](const Index& i) { return 1 / sqrt(variance(i) + epsilon); });
  }

  Expr centred(const Index& i) const { return widen(x(i)) - mean.broadcast(i); }
  Expr normalized(const Index& i) const { return centred(i) * scale.broadcast(i); }

  Tensor x;
  Tensor mean;
  Tensor scale;
};

Results lower_layer_norm(Builder& b, const Call& call) {
  const Tensor& x = call.input(0);
  const std::vector<int> axes = sequence(x.axis(call.integer("axis", -1)), x.rank());
  const Moments moments(b, x, axes, call.real("epsilon", 1e-5));
  const auto parameter = [&](size_t input, const Index& i) {
    require_broadcasts_to(b, call.input(input), x.shape());
    return widen(call.input(input).broadcast(i));
  };
  const Tensor y = b.map(x.shape(), [&](const Index& i) {
    const Expr scaled = moments.normalized(i) * parameter(1, i);
    return (call.has_input(2) ? scaled + parameter(2, i) : scaled).cast(x.dtype());
  });
  return Tensors{y, cast(b, moments.mean, DType::f32), cast(b, moments.scale, DType::f32)};
}

/// The element of a per-channel input for `channel`, in the type that `x` is computed in.
Expr per_channel(Builder& b, const Call& call, size_t input, const Sym& channel) {
  const Tensor& x = call.input(0);
  require_shape(b, call.input(input), {x.dim(1)}, message("per-channel input {}", input));
  return call.input(input)({channel}).cast(widened(x.dtype()));
}

Results lower_instance_norm(Builder& b, const Call& call) {
  const Tensor& x = call.input(0);
  const Moments moments(b, x, sequence(x.axis(1) + 1, x.rank()), call.real("epsilon", 1e-5));
  return b.map(x.shape(), [&](const Index& i) {
    return (moments.normalized(i) * per_channel(b, call, 1, i[1]) + per_channel(b, call, 2, i[1]))
        .cast(x.dtype());
  });
}

Results lower_batch_norm(Builder& b, const Call& call) {
  const Tensor& x = call.input(0);
  require<UnsupportedError>(!call.flag("training_mode"), "training mode is not supported");
  const auto given = [&](size_t input, const Index& c) {
    return per_channel(b, call, input, c[0]);
  };
  const Tensor scale = b.map({x.dim(1)}, [&](const Index& c) {
    return given(1, c) / sqrt(given(4, c) + call.real("epsilon", 1e-5));
  });
  const Tensor shift =
      b.map({x.dim(1)}, [&](const Index& c) { return given(2, c) - given(3, c) * scale(c); });
  return b.map(x.shape(), [&](const Index& i) {
    return (widen(x(i)) * scale({i[1]}) + shift({i[1]})).cast(x.dtype());
  });
}

}  // namespace

void add_normalizations(Registry& operators) {
  operators["BatchNormalization"] = lower_batch_norm;
  operators["InstanceNormalization"] = lower_instance_norm;
  operators["LayerNormalization"] = lower_layer_norm;
  operators["LogSoftmax"] = lower_softmax<true>;
  operators["Softmax"] = lower_softmax<false>;
}

}  // namespace pumice::ops
