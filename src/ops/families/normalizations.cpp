// Softmax and the norms, as chains of reductions. Fusion makes each chain one kernel.
#include "base/lists.h"
#include "ops/compose.h"
#include "ops/elementary.h"
#include "ops/families.h"
#include "ops/reducers.h"

namespace pumice::ops {
namespace {

/// Before opset 13, the axes from `axis` on count as one.
std::vector<int> softmax_axes(const Call& call) {
  const Tensor& x = float_input(call, 0);
  const int axis = x.axis(call.integer("axis", -1));
  return sequence(axis, call.flag("to_last_axis") ? x.rank() : axis + 1);
}

template <bool logarithmic>
Results lower_softmax(Builder& b, const Call& call) {
  const Tensor& x = call.input(0);
  return cast(b, softmax(b, x, softmax_axes(call), logarithmic), x.dtype());
}

Results lower_hardmax(Builder& b, const Call& call) {
  const Tensor& x = call.input(0);
  const std::vector<int> axes = softmax_axes(call);
  if (x.is_empty()) return x;
  const auto extent = [&](int begin, int end) { return product(sublist(x.shape(), begin, end)); };
  const int end = axes.back() + 1;
  const Tensor rows =
      reshape(b, x, {extent(0, axes[0]), extent(axes[0], end), extent(end, x.rank())});
  const Tensor first = position_of_extreme(b, ScalarOp::max, rows, 1);
  const Tensor y = b.map(rows.shape(), [&](const Index& i) {
    return equal(Expr::index(i[1]), first.broadcast(i)).cast(x.dtype());
  });
  return reshape(b, y, x.shape());
}

/// The mean, the variance and the reciprocal of the standard deviation of `x` over some axes, in at
/// least fp32.
struct Moments {
  Moments(Builder& b, const Tensor& x, const std::vector<int>& axes, double epsilon)
      : x(x), mean(mean_over_axes(b, x.shape(), axes, x)) {
    // From the centred values: a difference of squares would cancel when the mean is large.
    variance =
        mean_over_axes(b, x.shape(), axes, [&](const Index& i) { return centred(i) * centred(i); });
    scale = b.map(mean.shape(), [&](const Index& i) { return 1 / sqrt(variance(i) + epsilon); });
  }

  Expr centred(const Index& i) const { return widen(x(i)) - mean.broadcast(i); }
  Expr normalized(const Index& i) const { return centred(i) * scale.broadcast(i); }

  Tensor x;
  Tensor mean;
  Tensor variance;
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
  if (call.output_count() == 1) return y;
  const DType stash = dtype_from_onnx(call.integer("stash_type", 1));
  return Tensors{y, cast(b, moments.mean, stash), cast(b, moments.scale, stash)};
}

/// The element of a per-channel input for `channel`, in the type that `x` is computed in.
Expr per_channel(Builder& b, const Call& call, size_t input, const Sym& channel) {
  const Tensor& x = call.input(0);
  require_shape(b, call.input(input), {x.dim(1)}, message("per-channel input {}", input));
  return call.input(input)({channel}).cast(widened(x.dtype()));
}

/// The normalized input, scaled by input 1 and shifted by input 2.
Tensor scale_channels(Builder& b, const Call& call, const Moments& moments) {
  return b.map(moments.x.shape(), [&](const Index& i) {
    return (moments.normalized(i) * per_channel(b, call, 1, i[1]) + per_channel(b, call, 2, i[1]))
        .cast(moments.x.dtype());
  });
}

Results lower_instance_norm(Builder& b, const Call& call) {
  const Tensor& x = float_input(call, 0);
  const std::vector<int> axes = sequence(x.axis(1) + 1, x.rank());
  return scale_channels(b, call, Moments(b, x, axes, call.real("epsilon", 1e-5)));
}

Results lower_group_norm(Builder& b, const Call& call) {
  const Tensor& x = float_input(call, 0);
  const int64_t groups = call.attribute<int64_t>("num_groups");
  require(groups > 0 && b.equal(x.dim(1) % groups, 0), "{} channels do not divide into {} groups",
          x.dim(1), groups);
  const Sym size = x.dim(1) / groups;
  const Syms shape = concatenated({x.dim(0), groups, size}, sublist(x.shape(), 2, x.rank()));
  const Moments moments(b, reshape(b, x, shape), sequence(2, x.rank() + 1),
                        call.real("epsilon", 1e-5));
  const auto parameter = [&](size_t input, const Index& i) {
    const Tensor& values = call.input(input);
    const bool is_per_group = call.flag("parameters_per_group") && values.shape() == Syms{groups};
    return is_per_group ? widen(values({i[1]})) : per_channel(b, call, input, i[1] * size + i[2]);
  };
  const Tensor y = b.map(shape, [&](const Index& i) {
    return (moments.normalized(i) * parameter(1, i) + parameter(2, i)).cast(x.dtype());
  });
  return reshape(b, y, x.shape());
}

/// Normalizes by the batch's own statistics, and moves the running ones towards them.
Results train_batch_norm(Builder& b, const Call& call) {
  const Tensor& x = call.input(0);
  const Moments moments(b, x, concatenated({0}, sequence(x.axis(1) + 1, x.rank())),
                        call.real("epsilon", 1e-5));
  const double momentum = call.real("momentum", 0.9);
  const auto running = [&](size_t input, const Tensor& current) {
    return b.map({x.dim(1)}, [&](const Index& c) {
      const Expr own = current(with(Index(x.rank()), 1, c[0]));
      return (per_channel(b, call, input, c[0]) * momentum + own * (1 - momentum))
          .cast(call.input(input).dtype());
    });
  };
  return Tensors{scale_channels(b, call, moments), running(3, moments.mean),
                 running(4, moments.variance)};
}

Results apply_batch_norm(Builder& b, const Call& call) {
  const Tensor& x = call.input(0);
  // Opset 7 can keep statistics for each position too.
  const size_t end = call.flag("spatial", true) ? x.axis(1) + 1 : x.rank();
  const Syms shape = sublist(x.shape(), x.axis(1), end);
  const auto given = [&](size_t input, const Index& c) {
    require_shape(b, call.input(input), shape, message("per-channel input {}", input));
    return call.input(input)(c).cast(widened(x.dtype()));
  };
  const Tensor scale = b.map(shape, [&](const Index& c) {
    return given(1, c) / sqrt(given(4, c) + call.real("epsilon", 1e-5));
  });
  const Tensor shift =
      b.map(shape, [&](const Index& c) { return given(2, c) - given(3, c) * scale(c); });
  return b.map(x.shape(), [&](const Index& i) {
    const Index c = sublist(i, 1, end);
    return (widen(x(i)) * scale(c) + shift(c)).cast(x.dtype());
  });
}

Results lower_batch_norm(Builder& b, const Call& call) {
  const auto normalize = call.flag("training_mode") ? train_batch_norm : apply_batch_norm;
  const Tensor& x = float_input(call, 0);
  if (x.rank() != 1) return normalize(b, call);
  // A vector is a batch with one channel.
  Call as_column = call;
  as_column.replace_input(0, reshape(b, x, {x.dim(0), 1}));
  Results results = normalize(b, as_column);
  results.tensors[0] = reshape(b, results.tensors[0], x.shape());
  return results;
}

Results lower_rms_norm(Builder& b, const Call& call) {
  const Tensor& x = float_input(call, 0);
  const Tensor& weight = float_input(call, 1);
  require_broadcasts_to(b, weight, x.shape());
  const Tensor square =
      mean_over_axes(b, x.shape(), sequence(x.axis(call.integer("axis", -1)), x.rank()),
                     [&](const Index& i) { return widen(x(i)) * widen(x(i)); });
  const Tensor scale = b.map(square.shape(), [&](const Index& i) {
    return 1 / sqrt(square(i) + call.real("epsilon", 1e-5));
  });
  const Tensor y = elementwise(b, {x, scale, weight}, [](const Exprs& e) {
    return (widen(e[0]) * e[1] * e[2].cast(e[1].dtype())).cast(e[2].dtype());
  });
  return Tensors{y, cast(b, scale, DType::f32)};
}

Results lower_mean_variance_norm(Builder& b, const Call& call) {
  const Tensor& x = float_input(call, 0);
  std::vector<int> axes =
      call.has("axes") ? axes_attribute(call, x.rank()) : std::vector{0, x.axis(2), x.axis(3)};
  if (axes.empty()) axes = sequence(0, x.rank());
  const Moments moments(b, x, axes, 0);
  return b.map(x.shape(), [&](const Index& i) {
    const Expr deviation = sqrt(moments.variance.broadcast(i)) + call.real("epsilon", 1e-9);
    return (moments.centred(i) / deviation).cast(x.dtype());
  });
}

Results lower_lp_norm(Builder& b, const Call& call) {
  const Tensor& x = float_input(call, 0);
  const std::vector<int> axes = {x.axis(call.integer("axis", -1))};
  const int64_t p = call.integer("p", 2);
  require(p == 1 || p == 2, "p is {}, but must be 1 or 2", p);
  // Relative to the largest element, so that no power overflows or vanishes.
  const Tensor top = reduce_axes(b, ScalarOp::max, x.shape(), axes,
                                 [&](const Index& i) { return abs(widen(x(i))); });
  const auto relative = [&](const Index& i) {
    const Expr unit = top.broadcast(i);
    return widen(x(i)) / select((unit > 0) & is_finite(unit), unit, 1);
  };
  const Tensor sum = reduce_axes(b, ScalarOp::add, x.shape(), axes,
                                 [&](const Index& i) { return magnitude_power(relative(i), p); });
  return b.map(x.shape(), [&](const Index& i) {
    return select(equal(sum.broadcast(i), 0), 0, relative(i) / root(sum.broadcast(i), p))
        .cast(x.dtype());
  });
}

Results lower_lrn(Builder& b, const Call& call) {
  const Tensor& x = float_input(call, 0);
  const int axis = x.axis(1);
  const int64_t size = call.attribute<int64_t>("size");
  require(size > 0 && size <= INT32_MAX, "size is {}, but must be positive", size);
  const Tensor sum =
      b.reduce(ScalarOp::add, x.shape(), {size}, [&](const Index& i, const Index& r) {
        const Sym channel = i[axis] + r[0] - (size - 1) / 2;
        const Expr neighbour = widen(x(with(i, axis, channel)));
        return select(ir::within(channel, x.dim(axis)), neighbour * neighbour, 0);
      });
  const double alpha = call.real("alpha", 1e-4) / static_cast<double>(size);
  return b.map(x.shape(), [&](const Index& i) {
    return (widen(x(i)) / pow(sum(i) * alpha + call.real("bias", 1), call.real("beta", 0.75)))
        .cast(x.dtype());
  });
}

}  // namespace

void add_normalizations(Registry& operators) {
  operators["BatchNormalization"] = lower_batch_norm;
  operators["GroupNormalization"] = lower_group_norm;
  operators["Hardmax"] = lower_hardmax;
  operators["InstanceNormalization"] = lower_instance_norm;
  operators["LRN"] = lower_lrn;
  operators["LayerNormalization"] = lower_layer_norm;
  operators["LogSoftmax"] = lower_softmax<true>;
  operators["LpNormalization"] = lower_lp_norm;
  operators["MeanVarianceNormalization"] = lower_mean_variance_norm;
  operators["RMSNormalization"] = lower_rms_norm;
  // ONNX Runtime put its own in the default domain.
  operators["SimplifiedLayerNormalization"] = lower_rms_norm;
  operators["Softmax"] = lower_softmax<false>;
}

}  // namespace pumice::ops
