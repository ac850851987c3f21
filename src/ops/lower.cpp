#include "ops/lower.h"

#include <algorithm>
#include <unordered_map>

#include "base/lists.h"
#include "ops/namer.h"
#include "ops/script.h"

namespace pumice::ops {
namespace {

using Kind = Instruction::Kind;

/// A longer loop is driven from the host, which costs a submit per trip but compiles one body.
constexpr int64_t max_unrolled_trips = 32;
/// A segment that has grown to so many operators unrolls no more, however its loops nest.
constexpr size_t max_unrolled_operators = 16384;
/// In all the sequences that are alive at once. Each has a list of its own.
constexpr size_t max_listed_tensors = 1'000'000;
/// The tensors that a suspended operator has saved are a sequence of this name.
constexpr const char* saved_name = "\nsaved";

/// Lowers one segment.
class Tracer {
 public:
  Tracer(const Script& script, const Point& start, const Example& example,
         const std::set<std::string>& keep_fp32)
      : script_(script),
        keep_fp32_(keep_fp32),
        builder_(example.sizes, example.inputs, example.inputs.size() == start.data().size()),
        is_first_(start.position == 0),
        position_(start.position) {
    builder_.set_variables(start.variables(), example.is_exact);
    for (const auto& [name, form, tensors] : start.values) {
      Results value = map_each(tensors, [&, &name = name](const Carried& tensor) {
        return builder_.receive(name, tensor);
      });
      value.form = form;
      define(name, std::move(value));
    }
  }

  /// Ends the segment after `most` operators at the latest.
  Lowered trace(size_t most) && {
    try {
      while (position_ < script_.instructions.size()) {
        if (builder_.operators() == most || !step()) return hand_over();
      }
    } catch (const Suspension& suspension) {
      return suspend(suspension);
    }
    for (const Port& port : script_.outputs) add_output(port);
    return finish(is_first_);
  }

  Lowered trace_alone() && {
    const Instruction& instruction = script_.instructions.at(0);
    builder_.begin_operator(instruction.operation.name, false);
    try {
      compute(instruction);
    } catch (const Suspension& suspension) {
      return suspend(suspension);
    }
    ++position_;
    return hand_over();
  }

 private:
  /// Says whether the segment goes on.
  bool step() {
    const Instruction& instruction = script_.instructions[position_];
    const Operation& operation = instruction.operation;
    builder_.begin_operator(operation.name, keep_fp32_.contains(operation.name));
    size_t next = position_ + 1;
    bool goes_on = true;
    try {
      switch (instruction.kind) {
        case Kind::compute: compute(instruction); break;
        case Kind::move: move(operation); break;
        case Kind::branch: next = is_true(operation.inputs[0]) ? next : instruction.target; break;
        case Kind::jump: next = instruction.target; break;
        case Kind::loop_head: goes_on = unrolls(instruction.target); break;
      }
    } catch (const Error&) {
      rethrow_with_context(message("node '{}' ({})", operation.name, operation.type));
    }
    has_jumped_back_ = next < position_;
    position_ = next;
    for (const std::string& name : concatenated(operation.inputs, operation.outputs)) {
      if (listed_tensors_ > 0 && !script_.is_alive(name, position_)) forget_sequence(name);
    }
    return goes_on;
  }

  void define(const std::string& name, Results value) {
    forget_sequence(name);
    if (value.form == Form::sequence) listed_tensors_ += value.tensors.size();
    require<UnsupportedError>(listed_tensors_ <= max_listed_tensors,
                              "the sequences together exceed the limit of {} tensors",
                              max_listed_tensors);
    scope_.insert_or_assign(name, std::move(value));
  }

  void forget_sequence(const std::string& name) {
    const auto found = scope_.find(name);
    if (found == scope_.end() || found->second.form != Form::sequence) return;
    listed_tensors_ -= found->second.tensors.size();
    scope_.erase(found);
  }

  const Results& value_of(const std::string& name) {
    if (const auto found = scope_.find(name); found != scope_.end()) return found->second;
    require(!name.empty(), "an input is missing");
    auto found = constants_.find(name);
    if (found == constants_.end()) {
      found = constants_.emplace(name, builder_.constant(script_.constants.at(name), name)).first;
    }
    return found->second;
  }

  const Tensor& tensor_of(const std::string& name) {
    const Results& value = value_of(name);
    require(value.form == Form::tensor,
            "expected a tensor, but got a sequence or an empty optional");
    return value.tensors[0];
  }

  int64_t number_of(const std::string& name) {
    return read_element(builder_.contents(tensor_of(name)), 0).integer();
  }

  bool is_true(const std::string& name) { return number_of(name) != 0; }

  Call call_of(const Operation& operation) {
    std::vector<std::optional<Tensor>> tensors(operation.inputs.size());
    std::map<size_t, Tensors> sequences;
    for (size_t i = 0; i < tensors.size(); ++i) {
      if (operation.inputs[i].empty()) continue;
      const Results& value = value_of(operation.inputs[i]);
      if (value.form == Form::tensor) tensors[i] = value.tensors[0];
      if (value.form == Form::sequence) sequences[i] = value.tensors;
    }
    return {operation, std::move(tensors), std::move(sequences)};
  }

  void compute(const Instruction& instruction) {
    const Operation& operation = instruction.operation;
    if (scope_.contains(saved_name)) builder_.resume(scope_.at(saved_name).tensors);
    forget_sequence(saved_name);
    const Call call = call_of(operation);
    const Results results = instruction.lowering(builder_, call);
    namer_.note(builder_, operation, call, results);
    const bool is_tensor = results.form == Form::tensor;
    for (size_t i = 0; i < operation.outputs.size(); ++i) {
      if (!call.wants_output(i)) continue;
      require<UnsupportedError>(i < (is_tensor ? results.tensors.size() : 1),
                                "output {} is not supported", i);
      define(operation.outputs[i], is_tensor ? results.tensors[i] : results);
    }
  }

  void move(const Operation& operation) {
    const auto values =
        map_each(operation.inputs, [&](const std::string& name) { return value_of(name); });
    for (size_t i = 0; i < operation.outputs.size(); ++i) {
      if (!operation.outputs[i].empty()) define(operation.outputs[i], values[i]);
    }
  }

  /// A loop is unrolled only by the segment that enters it. Once the host has taken over, it sees
  /// every trip, and so the last.
  bool unrolls(size_t number) {
    if (!has_jumped_back_) trips_[number] = 0;
    const Loop& loop = script_.loops[number];
    const auto trips = trips_.find(number);
    if (trips == trips_.end() || !builder_.is_constant(tensor_of(loop.goes_on))) return false;
    if (!is_true(loop.goes_on)) return true;
    if (builder_.operators() > max_unrolled_operators) return false;
    const bool is_counted = !loop.limit.empty() && builder_.is_constant(tensor_of(loop.limit));
    // A sequence that grows would need a program for each trip anyway.
    const auto is_sequence = [&](const std::string& name) {
      return value_of(name).form == Form::sequence;
    };
    if (is_counted && std::ranges::any_of(loop.carried, is_sequence)) return true;
    const bool is_long = is_counted && number_of(loop.limit) > max_unrolled_trips;
    return !is_long && ++trips->second <= max_unrolled_trips;
  }

  void add_output(const Port& port) {
    const bool is_tensor = value_of(port.name).form == Form::tensor;
    require<UnsupportedError>(is_tensor || script_.is_probed, "output '{}' is not a tensor",
                              port.name);
    const Tensor tensor = is_tensor ? tensor_of(port.name) : builder_.constant(Array());
    require(port.dtype.value_or(tensor.dtype()) == tensor.dtype(),
            "output '{}' is declared as {}, but the model computes {}", port.name, describe(port),
            tensor.dtype());
    builder_.output(port.name, tensor);
  }

  Lowered suspend(const Suspension& suspension) {
    define(saved_name, Results::sequence(suspension.saved));
    return hand_over();
  }

  Lowered finish(bool keeps_all_inputs) {
    Lowered lowered = builder_.finish_segment(keeps_all_inputs);
    namer_.name_values(lowered.graph);
    return lowered;
  }

  Lowered hand_over() {
    Point next = {position_};
    for (const auto& [name, value] : scope_) {
      if (name != saved_name && !script_.is_alive(name, position_)) continue;
      next.values.push_back({name, value.form});
    }
    std::ranges::sort(next.values, {}, &Point::Value::name);
    for (Point::Value& value : next.values) {
      value.tensors = map_each(scope_.at(value.name).tensors,
                               [&](const Tensor& tensor) { return builder_.hand_on(tensor); });
    }
    Lowered lowered = finish(false);
    lowered.next = std::move(next);
    return lowered;
  }

  const Script& script_;
  const std::set<std::string>& keep_fp32_;
  Builder builder_;
  Namer namer_;
  bool is_first_;
  size_t position_;
  bool has_jumped_back_ = false;
  size_t listed_tensors_ = 0;
  /// Each holds one output's worth of Results.
  std::unordered_map<std::string, Results> scope_;
  std::unordered_map<std::string, Results> constants_;
  /// Of the loops that this segment has entered.
  std::map<size_t, int64_t> trips_;
};

}  // namespace

Point starting_point(std::span<const Port> inputs, std::span<const Syms> shapes) {
  Point start;
  for (size_t i = 0; i < inputs.size(); ++i) {
    const Carried tensor = {.dtype = inputs[i].dtype.value(), .shape = shapes[i]};
    start.values.push_back({inputs[i].name, Form::tensor, {tensor}});
  }
  return start;
}

Lowered lower(const Script& script, const Point& start, const Example& example,
              const std::set<std::string>& keep_fp32) {
  // Only an operator that asks for a number shows where the segment should have ended.
  for (size_t most = SIZE_MAX;;) {
    try {
      return Tracer(script, start, example, keep_fp32).trace(most);
    } catch (const NeedsResults& needs) {
      invariant(needs.operators > 0 && needs.operators < most, "a segment makes no progress");
      most = needs.operators;
    }
  }
}

Lowered lower_alone(const Script& script, const Point& start, const Example& example) {
  return Tracer(script, start, example, {}).trace_alone();
}

Lowered lower(const Model& model, const Example& example, const std::set<std::string>& keep_fp32) {
  return lower(write_script(model), starting_point(model.inputs, example.shapes), example,
               keep_fp32);
}

}  // namespace pumice::ops
