// Recurrent layers. One contraction projects the inputs of all steps. The steps are then written
// out for the longest sequence, and those past the end of a shorter one keep its state.
#include <algorithm>

#include "base/lists.h"
#include "ops/compose.h"
#include "ops/families.h"
#include "ops/gates.h"
#include "ops/linear_attention.h"
#include "ops/sorting.h"
#include "ops/steps.h"

namespace pumice::ops {
namespace {

enum Input : uint8_t { x, weights, recurrence, biases, lengths, first_state, peepholes = 7 };

/// The checked sizes of a layer, and its inputs with time first.
struct Layer {
  Layer(Builder& b, const Call& call, int64_t gates);

  /// From the caller's layout to [time or direction, batch, features], or back.
  Tensor swap_batch(Builder& b, const Tensor& tensor) const {
    return is_batch_first ? transpose(b, tensor, {1, 0, 2}) : tensor;
  }
  Syms state_shape() const { return {batch, hidden}; }

  const Call& call;
  bool is_batch_first = call.flag("layout");
  std::string direction = call.choice("direction", {"forward", "reverse", "bidirectional"});
  int64_t directions = direction == "bidirectional" ? 2 : 1;
  int64_t gates;
  int64_t hidden;
  Tensor inputs = {};
  Sym length = {};
  Sym batch = {};
  std::optional<Tensor> own_lengths = {};
};

Layer::Layer(Builder& b, const Call& call, int64_t gates)
    : call(call), gates(gates), hidden(b.fix(call.input(recurrence).dim(-1))) {
  require(call.input(x).rank() == 3 && is_float(call.input(x).dtype()),
          "X must be floats of rank 3, not {}{}", call.input(x).dtype(), call.input(x).shape());
  require(call.integer("hidden_size", hidden) == hidden,
          "hidden_size does not match R, which is {}", call.input(recurrence).shape());
  inputs = swap_batch(b, call.input(x));
  length = b.at_least(inputs.dim(0), 1) ? inputs.dim(0) : 0;
  batch = inputs.dim(1);
  const auto check = [&](Input input, const Syms& shape, std::string_view name) {
    if (call.has_input(input)) require_shape(b, call.input(input), shape, name);
  };
  check(weights, {directions, gates * hidden, inputs.dim(2)}, "W");
  check(recurrence, {directions, gates * hidden, hidden}, "R");
  check(biases, {directions, 2 * gates * hidden}, "B");
  check(lengths, {batch}, "sequence_lens");
  check(peepholes, {directions, 3 * hidden}, "P");
  if (!call.has_input(lengths)) return;
  own_lengths = stored(b, {batch}, [&](const Index& i) {
    return checked_nonnegative(call.input(lengths)(i), length + 1);
  });
}

/// One direction of a layer: what its cell is written with. Indices are [batch, hidden].
class Pass {
 public:
  Pass(Builder& b, const Layer& layer, int64_t direction, std::vector<Gate> functions)
      : b(b), layer(layer), direction_(direction), functions_(std::move(functions)) {
    const Syms shape = {layer.length, layer.batch, layer.gates * layer.hidden};
    projected_ = b.contract(shape, {layer.inputs.dim(2)}, [&](const Index& i, const Index& r) {
      return std::pair(layer.inputs(with(i, 2, r[0])),
                       layer.call.input(weights)({direction, i[2], r[0]}));
    });
  }

  Tensor initial_state(size_t which) const {
    const DType dtype = layer.inputs.dtype();
    if (!layer.call.has_input(first_state + which)) {
      return filled(b, layer.state_shape(), Expr::number(0, widened(dtype)));
    }
    const Tensor given = layer.swap_batch(b, layer.call.input(first_state + which));
    require_shape(b, given, {layer.directions, layer.batch, layer.hidden}, "an initial state");
    return b.map(layer.state_shape(), [&](const Index& i) {
      return widen(given({direction_, i[0], i[1]}));
    });
  }

  /// What the step's input adds to a gate, with its bias.
  Expr from_input(const Step& step, int64_t gate, const Index& i) const {
    const Sym row = gate * layer.hidden + i[1];
    return along(projected_, {0, i[0], row}, 0, step.time()) + parameter(biases, row);
  }

  /// What `state` adds to `count` gates from `first` on, with their biases: [batch, gate, hidden].
  Tensor from_state(const Tensor& state, int64_t first, int64_t count) const {
    const Tensor& matrix = layer.call.input(recurrence);
    const Syms shape = {layer.batch, count, layer.hidden};
    const auto row = [&](const Index& i) { return (first + i[1]) * layer.hidden + i[2]; };
    Tensor sums = b.contract(shape, {layer.hidden}, [&](const Index& i, const Index& r) {
      return std::pair(state({i[0], r[0]}).cast(matrix.dtype()),
                       matrix({direction_, row(i), r[0]}));
    });
    if (!layer.call.has_input(biases)) return sums;
    return b.map(shape, [&](const Index& i) {
      return sums(i) + parameter(biases, layer.gates * layer.hidden + row(i));
    });
  }

  /// An element of an optional input, or zero.
  Expr parameter(Input input, const Sym& position) const {
    return layer.call.has_input(input) ? widen(layer.call.input(input)({direction_, position})) : 0;
  }

  Expr activate(size_t function, const Expr& sum) const { return functions_[function](sum); }
  Expr clip_and_activate(size_t function, const Expr& sum) const {
    if (!layer.call.has("clip")) return activate(function, sum);
    const double bound = layer.call.real("clip", 0);
    return activate(function, min(max(sum, -bound), bound));
  }

  /// `next`, unless the step lies past the end of this sequence.
  Expr advance(const Step& step, const Tensor& state, const Index& i, const Expr& next) const {
    const auto& own = layer.own_lengths;
    return select(own ? step.is_among_first((*own)({i[0]})) : step.exists(), next, state(i));
  }

  Builder& b;
  const Layer& layer;

 private:
  int64_t direction_;
  std::vector<Gate> functions_;
  Tensor projected_;
};

/// The states after a step. The first is the layer's output.
using Cell = Tensors (*)(const Pass& pass, const Step& step, const Tensors& states);

Tensors simple_cell(const Pass& pass, const Step& step, const Tensors& states) {
  const Tensor sums = pass.from_state(states[0], 0, 1);
  return {pass.b.map(pass.layer.state_shape(), [&](const Index& i) {
    const Expr sum = pass.from_input(step, 0, i) + sums({i[0], 0, i[1]});
    return pass.advance(step, states[0], i, pass.clip_and_activate(0, sum));
  })};
}

Tensors gru_cell(const Pass& pass, const Step& step, const Tensors& states) {
  enum : uint8_t { update, reset, candidate };
  const Tensor& hidden = states[0];
  const Syms shape = pass.layer.state_shape();
  const bool resets_last = pass.layer.call.flag("linear_before_reset");
  const Tensor sums = pass.from_state(hidden, 0, resets_last ? 3 : 2);
  const auto gate = [&](int64_t g, const Index& i) {
    return pass.clip_and_activate(0, pass.from_input(step, g, i) + sums({i[0], g, i[1]}));
  };
  const auto next = [&](const Index& i, const Expr& remembered) {
    const Expr fresh = pass.clip_and_activate(1, pass.from_input(step, candidate, i) + remembered);
    return pass.advance(step, hidden, i, fresh + gate(update, i) * (hidden(i) - fresh));
  };
  if (resets_last) {
    return {stored(pass.b, shape, [&](const Index& i) {
      return next(i, gate(reset, i) * sums({i[0], candidate, i[1]}));
    })};
  }
  const Tensor kept = pass.b.map(shape, [&](const Index& i) { return gate(reset, i) * hidden(i); });
  const Tensor memory = pass.from_state(kept, candidate, 1);
  return {pass.b.map(shape, [&](const Index& i) { return next(i, memory({i[0], 0, i[1]})); })};
}

Tensors lstm_cell(const Pass& pass, const Step& step, const Tensors& states) {
  enum : uint8_t { input, output, forget, candidate };
  const Layer& layer = pass.layer;
  const Tensor sums = pass.from_state(states[0], 0, 4);
  const auto sum = [&](int64_t g, const Index& i) {
    return pass.from_input(step, g, i) + sums({i[0], g, i[1]});
  };
  const auto gate = [&](int64_t g, const Tensor& cell, const Index& i) {
    if (!layer.call.has_input(peepholes)) return pass.clip_and_activate(0, sum(g, i));
    const Expr peephole = pass.parameter(peepholes, g * layer.hidden + i[1]);
    return pass.clip_and_activate(0, sum(g, i) + peephole * cell(i));
  };
  const Tensor& old = states[1];
  const Tensor cell = stored(pass.b, layer.state_shape(), [&](const Index& i) {
    const Expr taken = gate(input, old, i);
    const Expr kept = layer.call.flag("input_forget") ? 1 - taken : gate(forget, old, i);
    const Expr fresh = pass.clip_and_activate(1, sum(candidate, i));
    return pass.advance(step, old, i, kept * old(i) + taken * fresh);
  });
  const Tensor hidden = pass.b.map(layer.state_shape(), [&](const Index& i) {
    return pass.advance(step, states[0], i, gate(output, cell, i) * pass.activate(2, cell(i)));
  });
  return {hidden, cell};
}

struct Kind {
  Cell cell;
  int64_t gates;
  int states;
  std::vector<std::string> activations;
};

/// The outputs of all steps, and then the last states, each with a direction axis of 1.
Tensors run_pass(const Pass& pass, const Kind& kind, bool is_reversed) {
  Builder& b = pass.b;
  const Layer& layer = pass.layer;
  Tensors states = map_each(sequence(0, kind.states), [&](int i) { return pass.initial_state(i); });
  Tensors outputs(steps_for(layer.length));
  for (size_t count = 0; count < outputs.size(); ++count) {
    const size_t time = is_reversed ? outputs.size() - 1 - count : count;
    states = kind.cell(pass, Step(b, static_cast<int64_t>(time), layer.length), states);
    outputs[time] = states[0];
  }

  // What lies past the end of a sequence is zero, and so are the states of an empty one.
  const auto result = [&](const Expr& element, const Sym& time, const Sym& sequence) {
    const auto& own = layer.own_lengths;
    const Expr exists = own ? Expr::index(time) < (*own)({sequence}) : ir::boolean(true);
    return select(exists, element, 0).cast(layer.inputs.dtype());
  };
  const Tensor all = stack_steps(b, outputs, layer.length, states[0]);
  Tensors results = {b.map({layer.length, 1, layer.batch, layer.hidden}, [&](const Index& i) {
    return result(all({i[0], i[2], i[3]}), i[0], i[2]);
  })};
  for (const Tensor& state : states) {
    results.push_back(b.map({1, layer.batch, layer.hidden}, [&](const Index& i) {
      return result(state({i[1], i[2]}), 0, i[1]);
    }));
  }
  return results;
}

Lowering recurrent(Kind kind) {
  return [kind = std::move(kind)](Builder& b, const Call& call) {
    const Layer layer(b, call, kind.gates);
    const auto functions = gate_functions(call, kind.activations, layer.directions);
    std::vector<Tensors> passes;
    for (int64_t d = 0; d < layer.directions; ++d) {
      const bool is_reversed = d == 1 || layer.direction == "reverse";
      passes.push_back(run_pass(Pass(b, layer, d, functions[d]), kind, is_reversed));
    }
    const auto joined = [&](int output, int axis) {
      return concat(b, map_each(passes, [&](const Tensors& all) { return all[output]; }), axis);
    };
    Tensors results = {joined(0, 1)};
    if (layer.is_batch_first) results[0] = transpose(b, results[0], {2, 0, 1, 3});
    for (int i = 1; i <= kind.states; ++i) results.push_back(layer.swap_batch(b, joined(i, 0)));
    return results;
  };
}

}  // namespace

void add_recurrent(Registry& operators) {
  operators["GRU"] = recurrent({gru_cell, 3, 1, {"Sigmoid", "Tanh"}});
  operators["LinearAttention"] = lower_linear_attention;
  operators["LSTM"] = recurrent({lstm_cell, 4, 2, {"Sigmoid", "Tanh", "Tanh"}});
  operators["RNN"] = recurrent({simple_cell, 1, 1, {"Tanh"}});
}

}  // namespace pumice::ops
