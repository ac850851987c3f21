// Attention, and the rotation of its queries and keys.
#include <algorithm>
#include <cmath>
#include <limits>

#include "base/lists.h"
#include "ops/compose.h"
#include "ops/families.h"
#include "ops/heads.h"

namespace pumice::ops {
namespace {

constexpr double masked = -std::numeric_limits<double>::infinity();

/// Which keys each query sees. Indices are [batch, head, query, key].
class Mask {
 public:
  Mask(Builder& b, const Call& call, const Syms& shape) : call_(call), shape_(shape) {
    if (call.has_input(6)) {
      require(!call.has_input(4), "nonpad_kv_seqlen cannot be combined with a past");
      require_shape(b, call.input(6), {shape[0]}, "nonpad_kv_seqlen");
    }
    if (!call.has_input(3)) return;
    const Tensor& given = call.input(3);
    covered_ = given.rank() == 0 ? shape[3] : given.dim(-1);
    require(b.at_least(shape[3], covered_), "the mask {} is longer than the {} keys", given.shape(),
            shape[3]);
    require_broadcasts_to(b, given, with(shape, 3, covered_));
  }

  Expr apply(const Expr& score, const Index& i) const {
    return select(is_in_window(i), call_.has_input(3) ? apply_given(score, i) : score, masked);
  }

  /// [batch, head, query, any], with zeros for the queries that see no key: their softmax is NaN.
  Tensor clear_blind_rows(Builder& b, const Tensor& x) const {
    if (call_.flag("no_query_is_blind")) return x;
    if (!call_.has_input(3) && !call_.has_input(6) && window("left_window_size") < 0) return x;
    Syms varying = {call_.has_input(6) ? shape_[0] : 1, 1, shape_[2], shape_[3]};
    if (call_.has_input(3) && call_.input(3).rank() > 0) {
      varying =
          broadcast_shapes(b, varying, with(call_.input(3).shape(), call_.input(3).axis(-1), 1));
    }
    const Tensor best = reduce_axes(b, ScalarOp::max, varying, {3}, [&](const Index& i) {
      return apply(widen(Expr::number(0, x.dtype())), i);
    });
    return b.map(x.shape(),
                 [&](const Index& i) { return select(equal(best.broadcast(i), masked), 0, x(i)); });
  }

 private:
  Expr apply_given(const Expr& score, const Index& i) const {
    const Expr given = call_.input(3).broadcast(i);
    const Expr bias = given.cast(score.dtype());
    const Expr result = given.dtype() == DType::boolean
                            ? select(given, score, masked)
                            : select(equal(bias, masked), bias, score + bias);
    return select(Expr::nonnegative(covered_ - 1 - i[3]), result, masked);
  }

  int64_t window(std::string_view attribute) const {
    const int64_t size = call_.integer(attribute, -1);
    require(size >= -1, "{} must be at least -1, not {}", attribute, size);
    return size < std::numeric_limits<int32_t>::max() ? size : -1;
  }

  Expr is_in_window(const Index& i) const {
    const Expr key = Expr::index(i[3]);
    Expr query = Expr::index(call_.has_input(4) ? i[2] + call_.input(4).dim(2) : i[2]);
    Expr is_seen = ir::boolean(true);
    if (call_.has_input(6)) {
      const Expr keys = min(max(call_.input(6)({i[0]}), 0), 0x1p30).cast(DType::i32);
      query = keys + Expr::index(i[2] - shape_[2]);
      is_seen = key < keys;
    }
    const int64_t left = window("left_window_size");
    const int64_t right = call_.flag("is_causal") ? 0 : window("right_window_size");
    if (left >= 0) is_seen = is_seen & (query - key <= Expr::index(left));
    if (right >= 0) is_seen = is_seen & (key - query <= Expr::index(right));
    return is_seen;
  }

  const Call& call_;
  Syms shape_;
  Sym covered_;  // the keys that the given mask has an element for
};

/// Over the last axis, in the form that fuses with the products around it.
Tensor softmax(Builder& b, const Tensor& x) {
  const std::vector<int> axes = {x.rank() - 1};
  const Tensor top = reduce_axes(b, ScalarOp::max, x.shape(), axes, x);
  const auto weight = [&](const Index& i) { return exp(x(i) - top.broadcast(i)); };
  const Tensor sum = reduce_axes(b, ScalarOp::add, x.shape(), axes, weight);
  return b.map(x.shape(), [&](const Index& i) { return weight(i) * (1 / sum.broadcast(i)); });
}

/// The keys or values, after those of the past if there is one.
Tensor with_past(Builder& b, const Call& call, size_t input, size_t past) {
  Tensor recent = split_heads(b, call.input(input), call.integer("kv_num_heads", 0));
  return call.has_input(past) ? concat(b, {call.input(past), recent}, 2) : recent;
}

/// The softmax is computed in at least fp32, whatever `softmax_precision` says.
Results lower_attention(Builder& b, const Call& call) {
  require(call.has_input(4) == call.has_input(5), "past_key and past_value must come together");
  const Tensor q = split_heads(b, call.input(0), call.integer("q_num_heads", 0));
  const Tensor k = with_past(b, call, 1, 4);
  const Tensor v = with_past(b, call, 2, 5);
  const int64_t heads = b.fix(q.dim(1));
  const int64_t shared = b.fix(k.dim(1));
  const int64_t depth = b.fix(q.dim(3));
  require(shared > 0 && heads % shared == 0, "{} query heads cannot share {} key heads", heads,
          shared);
  require_shape(b, k, {q.dim(0), shared, k.dim(2), depth}, "the keys");
  require_shape(b, v, {q.dim(0), shared, k.dim(2), v.dim(3)}, "the values");

  // The heads that share keys have an axis of their own, so that they are rows of one product.
  const int64_t group = heads / shared;
  const Syms grouped = {q.dim(0), shared, group, q.dim(2), k.dim(2)};
  const Syms plain = {q.dim(0), heads, q.dim(2), k.dim(2)};
  const auto ungroup = [&](const Index& i) { return Index{i[0], i[1] * group + i[2], i[3], i[4]}; };
  const auto each_score = [&](const Builder::Element& element) { return b.map(grouped, element); };

  const Tensor products = b.contract(grouped, {depth}, [&](const Index& i, const Index& r) {
    return std::pair(q(with(ungroup(i), 3, r[0])), k({i[0], i[1], i[4], r[0]}));
  });
  const double scale = call.real("scale", 1 / std::sqrt(depth));
  const double cap = call.real("softcap", 0);
  const Mask mask(b, call, plain);
  const Tensor scaled = each_score([&](const Index& i) { return products(i) * scale; });
  const Tensor capped =
      cap > 0 ? each_score([&](const Index& i) { return tanh(scaled(i) / cap) * cap; }) : scaled;
  const Tensor biased =
      each_score([&](const Index& i) { return mask.apply(capped(i), ungroup(i)); });
  const Tensor weights = softmax(b, biased);
  const Tensor sums =
      b.contract(with(grouped, 4, v.dim(3)), {k.dim(2)}, [&](const Index& i, const Index& r) {
        return std::pair(weights(with(i, 4, r[0])).cast(v.dtype()), v({i[0], i[1], r[0], i[4]}));
      });

  const auto as_output = [&](const Tensor& x) {
    return reshape(b, cast(b, x, q.dtype()), with(plain, 3, x.dim(-1)));
  };
  const Tensor y = mask.clear_blind_rows(b, as_output(sums));
  Tensors results = {call.input(0).rank() == 3 ? merge_heads(b, y) : y, k, v};
  if (!call.wants_output(3)) return results;
  const Tensors stages = {as_output(scaled), as_output(capped), as_output(biased),
                          mask.clear_blind_rows(b, as_output(weights))};
  const int64_t stage = call.integer("qk_matmul_output_mode", 0);
  require(stage >= 0 && stage < std::ssize(stages), "qk_matmul_output_mode cannot be {}", stage);
  results.push_back(stages[stage]);
  return results;
}

/// The cosines or sines of the `pairs` angles of each token of `x`: [batch, length, pair].
Tensor angles_for(Builder& b, const Call& call, size_t input, const Tensor& x, int64_t pairs) {
  const Tensor& table = call.input(input);
  const Syms shape = {x.dim(0), x.dim(2), pairs};
  require(b.equal(table.dim(-1), pairs), "a cache {} must hold {} angles per position",
          table.shape(), pairs);
  if (!call.has_input(3)) {
    require_broadcasts_to(b, table, shape);
    return table;
  }
  const Tensor& positions = call.input(3);
  require_broadcasts_to(b, positions, {shape[0], shape[1]});
  require<InputError>(table.dim(0) != 0 || x.is_empty(), "the cache has no positions");
  return b.map(shape, [&](const Index& i) {
    const Expr position = Expr::checked_index(positions.broadcast({i[0], i[1]}), table.dim(0));
    return table.at({position, Expr::index(i[2])});
  });
}

Results lower_rotary_embedding(Builder& b, const Call& call) {
  const Tensor x = split_heads(b, call.input(0), call.integer("num_heads", 0));
  const int64_t size = b.fix(x.dim(3));
  const int64_t asked = call.integer("rotary_embedding_dim", 0);
  const int64_t rotated = asked == 0 ? size : asked;
  require(rotated > 0 && rotated <= size && rotated % 2 == 0,
          "cannot rotate {} of a head's {} elements in pairs", rotated, size);
  const int64_t pairs = rotated / 2;
  const Tensor cosines = angles_for(b, call, 1, x, pairs);
  const Tensor sines = angles_for(b, call, 2, x, pairs);

  // The distance between the two elements of a pair.
  const int64_t apart = call.flag("interleaved") ? 1 : pairs;
  const Tensor y = b.map(x.shape(), [&](const Index& i) {
    const Sym side = i[3] / apart % 2;
    const Index angle = {i[0], i[2], apart == 1 ? i[3] / 2 % pairs : i[3] % pairs};
    const Expr own = widen(x(i)) * widen(cosines.broadcast(angle));
    const Expr other =
        widen(x(with(i, 3, i[3] + apart - 2 * apart * side))) * widen(sines.broadcast(angle));
    const Expr turned = own + select(Expr::nonnegative(side - 1), other, -other);
    return select(Expr::nonnegative(rotated - 1 - i[3]), turned.cast(x.dtype()), x(i));
  });
  return call.input(0).rank() == 3 ? merge_heads(b, y) : y;
}

}  // namespace

void add_attention(Registry& operators) {
  operators["Attention"] = lower_attention;
  operators["RotaryEmbedding"] = lower_rotary_embedding;
}

}  // namespace pumice::ops
