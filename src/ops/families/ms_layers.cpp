// The layers that ONNX Runtime's optimizers fuse, taken apart again: pumice fuses by itself.
#include "base/lists.h"
#include "ops/compose.h"
#include "ops/families.h"
#include "ops/invoke.h"
#include "ops/products.h"

namespace pumice::ops {
namespace {

Attributes epsilon_of(const Call& call) { return {{"epsilon", call.real("epsilon", 1e-12)}}; }

Tensor fast_gelu(Builder& b, const Tensor& x) {
  return invoke(b, "Gelu", {x}, {{"approximate", "tanh"}});
}

Results lower_bias_split_gelu(Builder& b, const Call& call) {
  const Tensor x = add_input(b, call.input(0), call, 1);
  require(b.equal(x.dim(-1) % 2, 0), "the last axis of {} cannot be halved", x.shape());
  const Sym half = x.dim(-1) / 2;
  return invoke(b, "GeGLU",
                {slice(b, x, x.axis(-1), half, half), slice(b, x, x.axis(-1), 0, half)});
}

Results lower_fused_mat_mul(Builder& b, const Call& call) {
  const auto operand = [&](size_t input, const std::string& letter) {
    const Tensor& x = call.input(input);
    if (x.rank() < 2) return x;
    std::vector<int> order = sequence(0, x.rank());
    if (call.flag("transBatch" + letter))
      std::rotate(order.begin(), order.begin() + 1, order.end() - 1);
    if (call.flag("trans" + letter)) std::swap(order[x.rank() - 2], order.back());
    return transpose(b, x, order);
  };
  const Tensor y = matrix_product(b, operand(0, "A"), operand(1, "B"));
  return b.map(y.shape(), [&](const Index& i) {
    return (y(i) * call.real("alpha", 1)).cast(call.input(0).dtype());
  });
}

Results lower_skip_norm(Builder& b, const Call& call) {
  const Tensor sum = add_input(b, add_input(b, call.input(0), call, 4), call, 1);
  const Inputs inputs = {sum, call.input(2), optional_input(call, 3)};
  return concatenated(invoke_all(b, "LayerNormalization", inputs, epsilon_of(call), 3), {sum});
}

Results lower_skip_rms_norm(Builder& b, const Call& call) {
  const Tensor sum = add_input(b, add_input(b, call.input(0), call, 3), call, 1);
  const Tensors y = invoke_all(b, "RMSNormalization", {sum, call.input(2)}, epsilon_of(call), 2);
  return Tensors{y[0], filled(b, y[1].shape(), Expr::number(0, DType::f32)), y[1], sum};
}

/// How many tokens of each row the mask in input 7 keeps; zeros if there is no mask.
Tensor mask_lengths(Builder& b, const Call& call) {
  const Tensor& ids = call.input(0);
  if (!call.has_input(7)) return filled(b, {ids.dim(0)}, Expr::number(0, DType::i32));
  require_shape(b, call.input(7), ids.shape(), "the mask");
  return b.reduce(ScalarOp::add, {ids.dim(0)}, {ids.dim(1)}, [&](const Index& i, const Index& r) {
    return equal(call.input(7)({i[0], r[0]}), 1).cast(DType::i32);
  });
}

/// `weight(i)` is input `i` as floats: the tables of words, positions and segments, gamma and beta.
Results embed(Builder& b, const Call& call, const std::function<Tensor(size_t)>& weight,
              const OptionalTensor& position_ids) {
  const Tensor& ids = call.input(0);
  require(ids.rank() == 2, "input_ids must have rank 2, but is {}", ids.shape());
  const Tensor positions =
      position_ids ? *position_ids
                   : b.map({ids.dim(1)}, [](const Index& i) { return Expr::index(i[0]); });
  Tensor sum = invoke(b, "Gather", {weight(2), ids});
  const auto add_rows = [&](size_t table, const Tensor& rows) {
    require_broadcasts_to(b, rows, ids.shape());
    sum = invoke(b, "Add", {sum, invoke(b, "Gather", {weight(table), rows})});
  };
  add_rows(3, positions);
  if (call.has_input(1)) add_rows(4, call.input(1));
  const Tensor y = invoke(b, "LayerNormalization", {sum, weight(5), weight(6)}, epsilon_of(call));
  return Tensors{y, mask_lengths(b, call), sum};
}

Results lower_embed(Builder& b, const Call& call) {
  return embed(
      b, call, [&](size_t i) { return call.input(i); }, optional_input(call, 8));
}

Results lower_quantized_embed(Builder& b, const Call& call) {
  const auto weight = [&](size_t i) {
    return invoke(b, "DequantizeLinear", {call.input(i), call.input(i + 6), call.input(i + 11)});
  };
  return embed(b, call, weight, std::nullopt);
}

}  // namespace

void add_ms_layers(Registry& operators) {
  operators["com.microsoft::BiasAdd"] = [](Builder& b, const Call& call) {
    return add_input(b, add_input(b, call.input(0), call, 1), call, 2);
  };
  operators["com.microsoft::BiasGelu"] = [](Builder& b, const Call& call) {
    return invoke(b, "Gelu", {add_input(b, call.input(0), call, 1)});
  };
  operators["com.microsoft::BiasSplitGelu"] = lower_bias_split_gelu;
  operators["com.microsoft::EmbedLayerNormalization"] = lower_embed;
  operators["com.microsoft::FastGelu"] = [](Builder& b, const Call& call) {
    return fast_gelu(b, add_input(b, call.input(0), call, 1));
  };
  operators["com.microsoft::FusedMatMul"] = lower_fused_mat_mul;
  operators["com.microsoft::Gelu"] = [](Builder& b, const Call& call) {
    return invoke(b, "Gelu", {call.input(0)});
  };
  operators["com.microsoft::GemmFastGelu"] = [](Builder& b, const Call& call) {
    const Tensor y = invoke(b, "MatMul", {call.input(0), call.input(1)});
    return fast_gelu(b, add_input(b, y, call, 2));
  };
  operators["com.microsoft::QEmbedLayerNormalization"] = lower_quantized_embed;
  operators["com.microsoft::QuickGelu"] = [](Builder& b, const Call& call) {
    return invoke(b, "Swish", {call.input(0)}, {{"alpha", call.real("alpha", 1.702)}});
  };
  operators["com.microsoft::SkipLayerNormalization"] = lower_skip_norm;
  operators["com.microsoft::SkipSimplifiedLayerNormalization"] = lower_skip_rms_norm;
}

}  // namespace pumice::ops
