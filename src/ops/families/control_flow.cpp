// If, Loop, Scan and SequenceMap. Their lowerings compute only what decides their course: a
// condition, or a number of trips. Their bodies are laid out in the Script around that.
#include <algorithm>

#include "base/lists.h"
#include "ops/compose.h"
#include "ops/families.h"
#include "ops/script_writer.h"

namespace pumice::ops {
namespace {

Expr scalar_input(const Call& call, size_t i, DType dtype, std::string_view what) {
  const Tensor& x = call.input(i);
  require(x.dtype() == dtype && product(x.shape()) == 1, "the {} must be one {}, but is {}{}", what,
          dtype, x.dtype(), x.shape());
  return scalar_of(x);
}

Results check_condition(Builder& /*b*/, const Call& call) {
  scalar_input(call, 0, DType::boolean, "condition");
  return call.input(0);
}

/// Of the trips made, and perhaps their limit and a condition.
Results has_another_trip(Builder& b, const Call& call) {
  Expr goes_on = ir::boolean(true);
  if (call.has_input(1)) {
    goes_on = scalar_of(call.input(0)) < scalar_input(call, 1, DType::i64, "trip count");
  }
  if (call.has_input(2)) goes_on = goes_on & scalar_input(call, 2, DType::boolean, "condition");
  return b.map({}, [&](const Index&) { return goes_on; });
}

Tensor common_length(Builder& b, const Syms& lengths) {
  require(!lengths.empty(), "there is nothing to go through");
  for (const Sym& length : lengths) {
    if (b.equal(length, lengths[0])) continue;
    fail<ModelError>("the inputs differ in length: {} and {}", b.fix(lengths[0]), b.fix(length));
  }
  return reshape(b, from_integers(b, {lengths[0]}), {});
}

Results rows_to_scan(Builder& b, const Call& call) {
  return common_length(b, map_each(call.inputs(), [](const Tensor& x) { return x.dim(0); }));
}

Results elements_to_map(Builder& b, const Call& call) {
  Syms lengths = {std::ssize(call.sequence(0))};
  for (size_t i = 1; i < call.input_count(); ++i) {
    if (call.is_sequence(i)) lengths.emplace_back(std::ssize(call.sequence(i)));
  }
  return common_length(b, lengths);
}

Results count_trip(Builder& b, const Call& call) {
  return elementwise(b, {call.input(0)}, [](const Exprs& x) { return x[0] + 1; });
}

Results add_to_pile(Builder& b, const Call& call) {
  const Tensor& x = call.input(1);
  return Results::sequence(
      concatenated(call.sequence(0), {reshape(b, x, concatenated({1}, x.shape()))}));
}

/// Joins a pile of the body's output `port`. With no trips, only the port says what it is of.
Lowering join_pile(const Port& port) {
  Shape shape = {0};
  for (const Dimension& axis : port.shape.value_or(std::vector<Dimension>())) {
    shape.push_back(axis.size.value_or(0));
  }
  return [shape, dtype = port.dtype.value_or(DType::f32)](Builder& b, const Call& call) {
    const Tensors& pile = call.sequence(0);
    return pile.empty() ? b.constant(Array(dtype, shape)) : concat(b, pile, 0);
  };
}

/// How a Scan goes through one of its inputs or outputs.
struct Course {
  int64_t axis = 0;
  bool is_reversed = false;
};

/// Makes the course's axis the first, and its direction forward; or else undoes that.
Lowering reorient(const Course& course, bool undoes) {
  return [=](Builder& b, const Call& call) -> Results {
    const Tensor& x = call.input(0);
    if (undoes && x.is_empty() && x.rank() == 1) return x;
    const int axis = x.axis(course.axis);
    if (axis == 0 && !course.is_reversed) return x;
    const int from = undoes ? 0 : axis;
    const int to = undoes ? axis : 0;
    const auto moved = [](Syms items, int old_place, int new_place) {
      const Sym item = items[old_place];
      items.erase(items.begin() + old_place);
      items.insert(items.begin() + new_place, item);
      return items;
    };
    return b.map(moved(x.shape(), from, to), [&](Index i) {
      if (course.is_reversed) i[to] = x.dim(from) - 1 - i[to];
      return x(moved(i, to, from));
    });
  };
}

std::vector<Course> courses_of(const Operation& node, const std::string& side, size_t count) {
  const Call call(node, {});
  const Ints axes = call.ints("scan_" + side + "_axes", Ints(count));
  const Ints directions = call.ints("scan_" + side + "_directions", Ints(count));
  require(axes.size() == count && directions.size() == count,
          "it scans {} {}s, but has {} axes and {} directions for them", count, side, axes.size(),
          directions.size());
  std::vector<Course> courses;
  for (size_t i = 0; i < count; ++i) courses.push_back({axes[i], directions[i] != 0});
  return courses;
}

/// What the operators that repeat have in common.
struct Repetition {
  /// What a trip gives.
  struct Trip {
    Names state;
    Names piled;
    std::string condition;
  };

  std::string limit;      ///< Optional.
  std::string condition;  ///< Optional.
  Names state;
  std::vector<Port> piled;
  Shape counter_shape;
  std::function<Trip(const std::string& counter, const Names& state)> trip;
};

/// Gives the final state, and then the piles, each joined along a new first axis.
Names lay_out_repetition(ScriptWriter& w, const Operation& node, const Repetition& r) {
  const auto fresh = [&](const auto&) { return w.fresh_name(node.name); };
  const Lowering& goes_on = lowering_of("Loop");
  const std::string counter = w.fresh_name(node.name);
  const Names state = map_each(r.state, fresh);
  w.move(node, concatenated(r.state, {w.constant(Array(DType::i64, r.counter_shape))}),
         concatenated(state, {counter}));
  Loop loop = {.goes_on = w.compute(node, goes_on, {counter, r.limit, r.condition}),
               .limit = r.limit};
  loop.carried = concatenated(state, {counter, loop.goes_on});
  loop.piles = map_each(
      r.piled, [&](const Port&) { return w.compute(node, lowering_of("SequenceEmpty"), {}); });

  w.repeat(node, loop, [&] {
    const Repetition::Trip trip = r.trip(counter, state);
    for (size_t i = 0; i < loop.piles.size(); ++i) {
      w.compute(node, add_to_pile, {loop.piles[i], trip.piled[i]}, loop.piles[i]);
    }
    const std::string next = w.compute(node, count_trip, {counter});
    const std::string again = w.compute(node, goes_on, {next, r.limit, trip.condition});
    w.move(node, concatenated(trip.state, {next, again}), loop.carried);
  });

  Names results = state;
  for (size_t i = 0; i < loop.piles.size(); ++i) {
    results.push_back(w.compute(node, join_pile(r.piled[i]), {loop.piles[i]}));
  }
  return results;
}

template <class T>
std::vector<T> after(const std::vector<T>& items, size_t count) {
  require(items.size() >= count, "it or its body has too few inputs or outputs");
  return sublist(items, count, items.size());
}

void lay_out_if(ScriptWriter& w, const Operation& node) {
  const auto take = [&](std::string_view branch) {
    return [&, branch] { w.move(node, w.body(node, branch, {}), node.outputs); };
  };
  w.branch(node, w.compute(node, lowering_of("If"), node.inputs), take("then_branch"),
           take("else_branch"));
}

void lay_out_loop(ScriptWriter& w, const Operation& node) {
  const Model& body = body_of(node, "body");
  Names inputs = node.inputs;
  inputs.resize(std::max<size_t>(inputs.size(), 2));
  const size_t carried = inputs.size() - 2;
  // Some exporters declare the trip number and the condition as vectors of one.
  const auto declared_shape = [&](size_t i) {
    const bool is_vector = i < body.inputs.size() &&
                           body.inputs[i].shape.value_or(std::vector<Dimension>()).size() == 1;
    return is_vector ? Shape{1} : Shape{};
  };
  Array yes(DType::boolean, declared_shape(1));
  write_element(yes, 0, Scalar::from_integer(1));

  Repetition r = {inputs[0], inputs[1], after(inputs, 2), after(body.outputs, 1 + carried),
                  declared_shape(0)};
  r.trip = [&](const std::string& counter, const Names& state) -> Repetition::Trip {
    const Names results = w.body(node, "body", concatenated({counter, w.constant(yes)}, state));
    return {sublist(results, 1, 1 + carried), after(results, 1 + carried), results[0]};
  };
  w.move(node, lay_out_repetition(w, node, r), node.outputs);
}

/// Goes through the first axis of all the `rows` at once. `step` maps the state and one row of each
/// to the next state and one row of each output.
Names scan_rows(ScriptWriter& w, const Operation& node, const Names& initial, const Names& rows,
                const std::vector<Port>& outputs, const std::function<Names(const Names&)>& step) {
  Repetition r = {
      .limit = w.compute(node, lowering_of("Scan"), rows), .state = initial, .piled = outputs};
  r.trip = [&](const std::string& counter, Names arguments) -> Repetition::Trip {
    for (const std::string& name : rows) {
      arguments.push_back(w.compute(node, lowering_of("Gather"), {name, counter}));
    }
    const Names results = step(arguments);
    return {sublist(results, 0, initial.size()), after(results, initial.size())};
  };
  return lay_out_repetition(w, node, r);
}

Names scan(ScriptWriter& w, const Operation& node, const Names& inputs) {
  const auto scanned = Call(node, {}).attribute<int64_t>("num_scan_inputs");
  require(scanned >= 1 && scanned <= std::ssize(inputs), "it cannot scan {} of its {} inputs",
          scanned, inputs.size());
  const size_t carried = inputs.size() - scanned;
  const std::vector<Port> outputs = after(body_of(node, "body").outputs, carried);

  Names rows;
  for (const Course& course : courses_of(node, "input", scanned)) {
    rows.push_back(w.compute(node, reorient(course, false), {inputs[carried + rows.size()]}));
  }
  Names results =
      scan_rows(w, node, sublist(inputs, 0, carried), rows, outputs,
                [&](const Names& arguments) { return w.body(node, "body", arguments); });
  size_t next = carried;
  for (const Course& course : courses_of(node, "output", outputs.size())) {
    results[next] = w.compute(node, reorient(course, true), {results[next]});
    ++next;
  }
  return results;
}

/// In opset 8 there is one more input, of lengths, and all the others have a batch axis.
Names scan_batch(ScriptWriter& w, Operation node) {
  require<UnsupportedError>(node.inputs[0].empty(), "sequence_lens is not supported");
  if (auto directions = node.attributes.extract("directions")) {
    node.attributes["scan_input_directions"] = directions.mapped();
  }
  return scan_rows(w, node, {}, after(node.inputs, 1), body_of(node, "body").outputs,
                   [&](const Names& inputs) { return scan(w, node, inputs); });
}

void lay_out_scan(ScriptWriter& w, const Operation& node) {
  const bool has_batch = node.inputs.size() == body_of(node, "body").inputs.size() + 1;
  w.move(node, has_batch ? scan_batch(w, node) : scan(w, node, node.inputs), node.outputs);
}

/// A tensor goes to each trip whole.
Results element_to_map(Builder& b, const Call& call) {
  return call.is_sequence(0) ? lowering_of("SequenceAt")(b, call) : call.input(0);
}

void lay_out_sequence_map(ScriptWriter& w, const Operation& node) {
  Repetition r = {.limit = w.compute(node, lowering_of("SequenceMap"), node.inputs)};
  r.state = map_each(body_of(node, "body").outputs, [&](const Port&) {
    return w.compute(node, lowering_of("SequenceEmpty"), {});
  });
  r.trip = [&](const std::string& counter, Names state) -> Repetition::Trip {
    const Names results = w.body(node, "body", map_each(node.inputs, [&](const std::string& name) {
                                   return w.compute(node, element_to_map, {name, counter});
                                 }));
    for (size_t i = 0; i < state.size(); ++i) {
      state[i] = w.compute(node, lowering_of("SequenceInsert"), {state[i], results[i]});
    }
    return {state};
  };
  w.move(node, lay_out_repetition(w, node, r), node.outputs);
}

}  // namespace

bool lay_out_control_flow(ScriptWriter& writer, const Operation& node) {
  static const auto& layouts =
      *new std::map<std::string, decltype(&lay_out_if)>{{"If", lay_out_if},
                                                        {"Loop", lay_out_loop},
                                                        {"Scan", lay_out_scan},
                                                        {"SequenceMap", lay_out_sequence_map}};
  const auto found = layouts.find(node.type);
  if (found == layouts.end()) return false;
  found->second(writer, node);
  return true;
}

void add_control_flow(Registry& operators) {
  operators["If"] = check_condition;
  operators["Loop"] = has_another_trip;
  operators["Scan"] = rows_to_scan;
  operators["SequenceMap"] = elements_to_map;
}

}  // namespace pumice::ops
