#include "ops/linear_attention.h"

#include <algorithm>
#include <cmath>

#include "ops/compose.h"
#include "ops/heads.h"
#include "ops/sorting.h"
#include "ops/steps.h"

namespace pumice::ops {
namespace {

/// The checked inputs, each [batch, heads, time, size]. A state is [batch, head, key, value].
class Recurrence {
 public:
  Recurrence(Builder& b, const Call& call) : b_(b) {
    const int64_t query_heads = call.attribute<int64_t>("q_num_heads");
    const int64_t key_heads = call.attribute<int64_t>("kv_num_heads");
    const int64_t value_heads = call.integer("v_num_heads", 0);
    state_heads_ = value_heads == 0 ? key_heads : value_heads;
    output_heads_ = value_heads == 0 ? query_heads : value_heads;
    queries_ = unpack(call.input(0), query_heads);
    keys_ = unpack(call.input(1), key_heads);
    values_ = unpack(call.input(2), state_heads_);
    require(output_heads_ % key_heads == 0 && (value_heads == 0 || query_heads == key_heads),
            "{} query, {} key and {} value heads do not go together", query_heads, key_heads,
            state_heads_);
    require_shape(b, keys_, with(queries_.shape(), 1, key_heads), "the keys");
    require_per_token(values_, "the values");
    read_gates(call);
  }

  const Sym& length() const { return queries_.dim(2); }
  const Sym& key_size() const { return keys_.dim(3); }
  Syms state_shape() const { return {queries_.dim(0), state_heads_, key_size(), values_.dim(3)}; }

  Tensor advance(const Tensor& state, const Step& step) const {
    const auto at = [&](const Tensor& x, const Index& i, const Sym& element) {
      return token(x, step, i, state_heads_, element);
    };
    const auto decayed = [&](const Index& i) {
      return decay_ ? state(i) * exp(at(*decay_, i, i[2])) : state(i);
    };
    const auto recall = [&](const Index& i) { return decayed(i) * at(keys_, i, i[2]); };
    const Tensor known =
        rates_ ? reduce_axes(b_, ScalarOp::add, state_shape(), {2}, recall) : state;
    return stored(b_, state_shape(), [&](const Index& i) {
      const Expr value = at(values_, i, i[3]);
      const Expr news = rates_ ? at(*rates_, i, 0) * (value - known.broadcast(i)) : value;
      return select(step.exists(), decayed(i) + at(keys_, i, i[2]) * news, state(i));
    });
  }

  /// What the step's queries find in `state`: [batch, head, value].
  Tensor read(const Tensor& state, const Step& step) const {
    const Syms shape = {queries_.dim(0), output_heads_, values_.dim(3)};
    return b_.reduce(ScalarOp::add, shape, {key_size()}, [&](const Index& i, const Index& r) {
      return token(queries_, step, i, output_heads_, r[0]) *
             state({i[0], i[1] / (output_heads_ / state_heads_), r[0], i[2]});
    });
  }

 private:
  /// An element of `x` for batch `i[0]` and head `i[1]` of `heads`. Neighbours share those of `x`.
  static Expr token(const Tensor& x, const Step& step, const Index& i, int64_t heads,
                    const Sym& element) {
    const Sym head = i[1] / (heads / x.dim(1).constant());
    return along(x, {i[0], head, 0, x.dim(3) == 1 ? 0 : element}, 2, step.time());
  }

  Tensor unpack(const Tensor& x, int64_t heads) const {
    require(x.rank() == 3, "expected a tensor of rank 3, but its shape is {}", x.shape());
    return split_heads(b_, cast(b_, x, DType::f32), heads);
  }

  void require_per_token(const Tensor& x, std::string_view what) const {
    require_shape(b_, x, {queries_.dim(0), x.dim(1), length(), x.dim(3)}, what);
  }

  void read_gates(const Call& call) {
    const std::string rule =
        call.choice("update_rule", {"gated_delta", "linear", "gated", "delta"});
    require(call.has_input(4) == rule.starts_with("gated") &&
                call.has_input(5) == rule.ends_with("delta"),
            "the inputs decay and beta do not suit the rule '{}'", rule);
    if (call.has_input(4)) {
      decay_ = unpack(call.input(4), state_heads_);
      require_per_token(*decay_, "decay");
      require(decay_->dim(3) == 1 || decay_->dim(3) == key_size(),
              "decay must have one element per head, or one per element of the keys");
    }
    if (call.has_input(5)) {
      rates_ = unpack(call.input(5), call.input(5).dim(-1) == 1 ? 1 : state_heads_);
      require_per_token(*rates_, "beta");
      require(rates_->dim(3) == 1, "beta must have one element, or one per head");
    }
  }

  Builder& b_;
  int64_t state_heads_;
  int64_t output_heads_;
  Tensor queries_;
  Tensor keys_;
  Tensor values_;
  std::optional<Tensor> decay_;
  std::optional<Tensor> rates_;
};

}  // namespace

Results lower_linear_attention(Builder& b, const Call& call) {
  const Recurrence recurrence(b, call);
  const Sym& length = recurrence.length();
  Tensor state = call.has_input(3)
                     ? cast(b, call.input(3), DType::f32)
                     : filled(b, recurrence.state_shape(), Expr::number(0, DType::f32));
  require_shape(b, state, recurrence.state_shape(), "past_state");

  Tensors outputs;
  Tensors states;
  for (int64_t time = 0; time < steps_for(length); ++time) {
    const Step step(b, time, length);
    state = recurrence.advance(state, step);
    outputs.push_back(recurrence.read(state, step));
    states.push_back(state);
  }

  const double given = call.real("scale", 0);
  const double scale = given != 0 ? given : 1 / std::sqrt(b.fix(recurrence.key_size()));
  const Tensor all = stack_steps(b, outputs, length, recurrence.read(state, Step(b, 0, length)));
  const Tensor y = b.map(
      all.shape(), [&](const Index& i) { return (all(i) * scale).cast(call.input(0).dtype()); });
  const DType state_type = call.input(call.has_input(3) ? 3 : 0).dtype();
  Tensors results = {merge_heads(b, transpose(b, y, {1, 2, 0, 3})), cast(b, state, state_type)};
  if (call.wants_output(2)) {
    const Tensor history = transpose(b, stack_steps(b, states, length, state), {1, 0, 2, 3, 4});
    results.push_back(cast(b, history, state_type));
  }
  return results;
}

}  // namespace pumice::ops
