// ONNX Runtime's attention layers, in terms of ONNX's own Attention and RotaryEmbedding.
#include <limits>

#include "base/lists.h"
#include "ops/compose.h"
#include "ops/families.h"
#include "ops/heads.h"
#include "ops/invoke.h"

namespace pumice::ops {
namespace {

Attributes scale_of(const Call& call) {
  const double scale = call.real("scale", 0);
  return scale == 0 ? Attributes() : Attributes{{"scale", scale}};
}

/// Whether the padding mask keeps the key of a score [batch, head, query, key] of this shape.
Tensor kept_keys(Builder& b, const Tensor& mask, const Syms& scores) {
  const Sym& batch = scores[0];
  if (mask.rank() == 1) {
    // Where each row ends, and then perhaps where each starts.
    const bool has_starts = b.equal(mask.dim(0), 2 * batch);
    if (!has_starts) require_shape(b, mask, {batch}, "the mask");
    return b.map({batch, 1, 1, scores[3]}, [&](const Index& i) {
      const Expr key = Expr::index(i[3]).cast(mask.dtype());
      return (key < mask({i[0]})) & (has_starts ? key >= mask({batch + i[0]}) : ir::boolean(true));
    });
  }
  require<UnsupportedError>(mask.rank() == 2 || mask.rank() == 3,
                            "a mask of rank {} is not supported", mask.rank());
  const Tensor spread =
      reshape(b, mask, {mask.dim(0), 1, mask.rank() == 3 ? mask.dim(1) : 1, mask.dim(-1)});
  require_broadcasts_to(b, spread, scores);
  return b.map(with(spread.shape(), 3, scores[3]),
               [&](const Index& i) { return spread.broadcast(i) > 0; });
}

/// The operands of attention. Queries, keys and values are [batch, head, length, size].
struct Layer {
  Tensor q;
  Tensor k;
  Tensor v;
  OptionalTensor mask;
  OptionalTensor bias;
  OptionalTensor past_k = {};
  OptionalTensor past_v = {};
};

/// The result with its heads merged, and all keys and values.
Tensors attend(Builder& b, const Call& call, const Layer& layer) {
  OptionalTensor bias = layer.bias;
  if (layer.mask) {
    const Sym keys = layer.k.dim(2) + (layer.past_k ? layer.past_k->dim(2) : 0);
    const Tensor kept = kept_keys(b, *layer.mask, with(layer.q.shape(), 3, keys));
    const Tensor penalty = b.map(kept.shape(), [&](const Index& i) {
      return select(kept(i), 0, call.real("mask_filter_value", -10000));
    });
    bias = bias ? invoke(b, "Add", {penalty, cast(b, *bias, DType::f32)}) : penalty;
  }
  Attributes attributes = scale_of(call);
  attributes.emplace("no_query_is_blind", int64_t{!layer.bias});
  attributes.emplace("is_causal", call.integer("unidirectional", 0));
  Tensors results = invoke_all(
      b, "Attention", {layer.q, layer.k, layer.v, bias, layer.past_k, layer.past_v}, attributes, 3);
  results[0] = merge_heads(b, results[0]);
  return results;
}

/// Attention and QAttention, from their projection on. Keys and values share their past.
Results attend_to_self(Builder& b, const Call& call, const Tensor& projected,
                       const OptionalTensor& mask, const OptionalTensor& bias,
                       const OptionalTensor& past) {
  require(projected.rank() == 3, "the input must have rank 3");
  const int64_t width = b.fix(projected.dim(2));
  const Ints sizes = call.ints("qkv_hidden_sizes", Ints(3, width / 3));
  require(sizes.size() == 3 && Sym(sizes[0]) + sizes[1] + sizes[2] == width,
          "the weights' {} columns do not divide into {}", width, sizes);
  const auto part = [&](int64_t first, int64_t count) {
    return split_heads(b, slice(b, projected, 2, first, count),
                       call.attribute<int64_t>("num_heads"));
  };
  Layer layer = {part(0, sizes[0]), part(sizes[0], sizes[1]), part(width - sizes[2], sizes[2]),
                 mask, bias};
  if (past) {
    require(past->rank() == 5 && past->dim(0) == 2,
            "the past must be [2, batch, heads, length, size]");
    layer.past_k = drop_axes(b, slice(b, *past, 0, 0, 1), {0});
    layer.past_v = drop_axes(b, slice(b, *past, 0, 1, 1), {0});
  }
  const Tensors results = attend(b, call, layer);
  if (!call.wants_output(1)) return results[0];
  const auto stackable = [&](const Tensor& x) {
    return reshape(b, x, concatenated({1}, x.shape()));
  };
  return Tensors{results[0], concat(b, {stackable(results[1]), stackable(results[2])}, 0)};
}

Results lower_attention(Builder& b, const Call& call) {
  refuse_extras(call, 6, {"do_rotary", "past_present_share_buffer"});
  const Tensor projected = invoke(b, "MatMul", {call.input(0), call.input(1)});
  return attend_to_self(b, call, add_input(b, projected, call, 2), optional_input(call, 3),
                        optional_input(call, 5), optional_input(call, 4));
}

Results lower_quantized_attention(Builder& b, const Call& call) {
  refuse_extras(call, 9, {"do_rotary", "past_present_share_buffer"});
  const Tensor projected =
      invoke(b, "com.microsoft::MatMulIntegerToFloat",
             {call.input(0), call.input(1), call.input(3), call.input(4), optional_input(call, 6),
              optional_input(call, 7), call.input(2)});
  return attend_to_self(b, call, projected, optional_input(call, 5), std::nullopt,
                        optional_input(call, 8));
}

/// The queries, keys or values of MultiHeadAttention, which may be packed into an earlier input.
Tensor head_input(Builder& b, const Call& call, size_t which) {
  size_t input = which;
  while (input > 0 && !call.has_input(input)) --input;
  const Tensor& x = call.input(input);
  if (x.rank() != 5) return split_heads(b, call.input(which), call.attribute<int64_t>("num_heads"));
  const Tensor own = slice(b, x, 3, static_cast<int64_t>(which - input), 1);
  return transpose(b, drop_axes(b, own, {3}), {0, 2, 1, 3});
}

Results lower_multi_head(Builder& b, const Call& call) {
  refuse_extras(call, 8, {});
  Tensors parts = {head_input(b, call, 0), head_input(b, call, 1), head_input(b, call, 2)};
  Sym first = 0;
  for (size_t i = 0; i < parts.size() && call.has_input(3); ++i) {
    const Syms shape = {parts[i].dim(1), 1, parts[i].dim(3)};
    const Tensor bias = reshape(b, slice(b, call.input(3), 0, first, product(shape)), shape);
    // Keys and values that come in heads are a cache, and have their bias already.
    const bool is_cached = call.has_input(i) && call.input(i).rank() == 4;
    if (!is_cached) parts[i] = invoke(b, "Add", {parts[i], bias});
    first = first + product(shape);
  }
  return attend(b, call,
                {parts[0], parts[1], parts[2], optional_input(call, 4), optional_input(call, 5),
                 optional_input(call, 6), optional_input(call, 7)});
}

/// [batch, length]: the positions that follow `first`, which is one for all or one for each row.
Tensor positions_from(Builder& b, const Tensor& first, const Sym& batch, const Sym& length) {
  return b.map({batch, length}, [&](const Index& i) {
    return first.broadcast({i[0]}) + Expr::index(i[1]).cast(first.dtype());
  });
}

Results lower_rotary(Builder& b, const Call& call) {
  refuse_extras(call, 4, {"is_packed_batching"});
  const Tensor& x = call.input(0);
  Tensor positions = call.input(1);
  if (positions.rank() < 2) {
    positions = positions_from(b, reshape(b, positions, {}), x.dim(0), x.dim(-2));
  }
  Attributes attributes = call.operation().attributes;
  const int64_t rotated = 2 * b.fix(call.input(2).dim(-1));
  if (call.integer("num_heads", 0) == 0 && rotated > 0)
    attributes["num_heads"] = b.fix(x.dim(-1)) / rotated;
  return invoke(b, "RotaryEmbedding", {x, call.input(2), call.input(3), positions}, attributes);
}

/// GroupQueryAttention. Each row of its batch has a past of its own length, in a cache that either
/// grows with each run or has room for all.
class GroupedLayer {
 public:
  GroupedLayer(Builder& b, const Call& call)
      : b_(b),
        call_(call),
        batch_(call.input(0).dim(0)),
        length_(call.input(0).dim(1)),
        room_(call.has_input(3) ? call.input(3).dim(2) : 0),
        total_(b.integers(reshape(b, call.input(6), {1}))[0]) {
    require<InputError>(b.at_least(total_, length_),
                        "total_sequence_length is less than the {} new tokens", length_);
    is_prompt_ = b.equal(total_, length_);
    appends_ = b.equal(total_, room_ + length_) && (is_prompt_ || batch_ == 1);
    lasts_ = cast(b, reshape(b, call.input(5), {batch_}), DType::i32);
    pasts_ = b.map({batch_}, [&](const Index& i) { return past_length(lasts_(i)); });
  }

  Results lower() {
    const Tensors heads = split();
    const Tensor k = cached(3, rotated(heads[1]));
    const Tensor v = cached(4, heads[2]);
    Attributes attributes = scale_of(call_);
    attributes.emplace("no_query_is_blind", int64_t{!call_.has_input(10)});
    attributes.emplace("softcap", call_.real("softcap", 0));
    const Tensor y = invoke(b_, "Attention", {rotated(heads[0]), k, v, mask(k.dim(2))}, attributes);
    return Tensors{merge_heads(b_, y), k, v};
  }

 private:
  /// A length that the cache cannot have makes the run fail.
  Expr past_length(const Expr& last) const {
    if (is_prompt_) return Expr::index(0);
    const Sym least = appends_ ? room_ : 0;
    const Sym most = min(room_, total_ - length_);
    return checked_nonnegative(last - Expr::index(length_ - 1 + least), most - least + 1) +
           Expr::index(least);
  }

  Tensors split() const {
    const int64_t heads = call_.attribute<int64_t>("num_heads");
    const int64_t shared = call_.attribute<int64_t>("kv_num_heads");
    require(call_.input(0).rank() == 3, "the query must have rank 3");
    if (call_.has_input(1)) {
      return {split_heads(b_, call_.input(0), heads), split_heads(b_, call_.input(1), shared),
              split_heads(b_, call_.input(2), shared)};
    }
    const Tensor all = split_heads(b_, call_.input(0), (Sym(shared) * 2 + heads).constant());
    return {slice(b_, all, 1, 0, heads), slice(b_, all, 1, heads, shared),
            slice(b_, all, 1, heads + shared, shared)};
  }

  Tensor rotated(const Tensor& x) const {
    if (!call_.flag("do_rotary")) return x;
    const Tensor positions =
        call_.has_input(9) ? call_.input(9) : positions_from(b_, pasts_, batch_, length_);
    return invoke(b_, "RotaryEmbedding", {x, call_.input(7), call_.input(8), positions},
                  {{"interleaved", call_.integer("rotary_interleaved", 0)},
                   {"rotary_embedding_dim", 2 * b_.fix(call_.input(7).dim(-1))}});
  }

  /// The past in `input`, then `recent`, then zeros.
  Tensor cached(size_t input, const Tensor& recent) const {
    require_shape(b_, recent, {batch_, recent.dim(1), length_, recent.dim(3)}, "a key or value");
    const Syms past_shape = with(recent.shape(), 2, room_);
    const Tensor past = call_.has_input(input)
                            ? call_.input(input)
                            : filled(b_, past_shape, Expr::number(0, recent.dtype()));
    require_shape(b_, past, past_shape, "the past");
    if (appends_) return concat(b_, {past, recent}, 2);
    const Sym size = b_.at_least(room_, total_) ? room_ : total_;
    return b_.map(with(past_shape, 2, size), [&](const Index& i) {
      const Expr step = Expr::index(i[2]) - pasts_({i[0]});
      const Expr held = min(max(step, 0), Expr::index(length_ - 1));
      const Expr added = select(equal(step, held), recent.at(with(ir::index_exprs(i), 2, held)), 0);
      return select(step < 0, past(with(i, 2, min(i[2], room_ - 1))), added);
    });
  }

  Tensor mask(const Sym& keys) const {
    const int64_t window = std::min<int64_t>(call_.integer("local_window_size", -1), INT32_MAX);
    Tensor seen = b_.map({batch_, 1, length_, keys}, [&](const Index& i) {
      if (!call_.flag("causal", true)) return Expr::index(i[3]) <= lasts_({i[0]});
      const Expr age = pasts_({i[0]}) + Expr::index(i[2] - i[3]);
      return (age >= 0) & (window < 0 ? ir::boolean(true) : age < Expr::index(window));
    });
    if (!call_.has_input(10)) return seen;
    // Attention masks the keys that its bias does not reach.
    const Tensor& bias = call_.input(10);
    return elementwise(b_, {slice(b_, seen, 3, 0, bias.dim(-1)), bias}, [](const Exprs& e) {
      return select(e[0], e[1], -std::numeric_limits<double>::infinity());
    });
  }

  Builder& b_;
  const Call& call_;
  Sym batch_;
  Sym length_;
  Sym room_;
  Sym total_;
  bool is_prompt_ = false;
  /// Whether the cache is a plain concatenation.
  bool appends_ = false;
  Tensor lasts_;  ///< The position of each row's last token.
  Tensor pasts_;  ///< And how many came before this run.
};

Results lower_grouped(Builder& b, const Call& call) {
  refuse_extras(call, 11,
                {"smooth_softmax", "qk_output", "kv_cache_bit_width", "sliding_window_cache"});
  return GroupedLayer(b, call).lower();
}

}  // namespace

void add_ms_attention(Registry& operators) {
  operators["com.microsoft::Attention"] = lower_attention;
  operators["com.microsoft::GroupQueryAttention"] = lower_grouped;
  operators["com.microsoft::MultiHeadAttention"] = lower_multi_head;
  operators["com.microsoft::QAttention"] = lower_quantized_attention;
  operators["com.microsoft::RotaryEmbedding"] = lower_rotary;
}

}  // namespace pumice::ops
