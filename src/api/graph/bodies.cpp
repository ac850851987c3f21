#include "api/graph/bodies.h"

#include "base/lists.h"
#include "ops/call.h"

namespace pumice::drafting {
namespace {

using List = std::vector<Known>;

/// `value` without one of its axes, or with a new one that has no name.
Known without_axis(const Known& value, int axis) {
  Known result = value.as_data();
  Syms& shape = result.tensors[0].shape;
  shape.erase(shape.begin() + axis);
  result.layout = shape.empty() ? "*" : value.axis_names().erase(axis, 1);
  return result;
}

Known with_axis(const Known& value, int64_t place, const Sym& extent) {
  const int axis = ops::normalize_axis(place, static_cast<int>(value.tensor().shape.size()) + 1);
  Known result = value.as_data();
  Syms& shape = result.tensors[0].shape;
  shape.insert(shape.begin() + axis, extent);
  result.layout = value.axis_names().insert(axis, "*");
  return result;
}

class Recorder {
 public:
  Recorder(Draft& draft, const Functions& functions, Plan& plan)
      : draft_(draft), functions_(functions), plan_(plan), inputs_(plan.inputs) {}

  List branches() {
    require_scalar(0, DType::boolean);
    const List yes = record("then_branch", {});
    const List no = record("else_branch", {});
    require(yes.size() == no.size(), "its branches have {} and {} results", yes.size(), no.size());
    List results;
    for (size_t i = 0; i < yes.size(); ++i) results.push_back(either(yes[i], no[i]));
    return results;
  }

  List loop() {
    require(inputs_.size() >= 2, "it takes a trip count and a condition; either may be left out");
    if (!inputs_[0].name.empty()) require_scalar(0, DType::i64);
    if (!inputs_[1].name.empty()) require_scalar(1, DType::boolean);
    const List carried = sublist(inputs_, 2, inputs_.size());
    const List leading = {Known::data("", DType::i64, {}), Known::data("", DType::boolean, {})};
    const List given = record("body", concatenated(leading, carried));
    require(!given.empty() && given[0].tensor().dtype == DType::boolean,
            "its body's first result must be the condition to go on");
    return repeated(carried, sublist(given, 1, given.size()), {}, plan_.inference.unknown());
  }

  List scan() {
    const ops::Call call(plan_.operation, {});
    const int64_t scanned = call.attribute<int64_t>("num_scan_inputs");
    const ops::Ints axes = call.ints("scan_input_axes");
    require(scanned >= 1 && scanned <= std::ssize(inputs_), "it cannot scan {} of its {} inputs",
            scanned, inputs_.size());
    const List states = sublist(inputs_, 0, inputs_.size() - scanned);
    List parameters = states;
    Sym length;
    for (size_t k = 0; parameters.size() < inputs_.size(); ++k) {
      const Known& input = inputs_[parameters.size()];
      const Syms& shape = input.tensor().shape;
      const int axis =
          ops::normalize_axis(k < axes.size() ? axes[k] : 0, static_cast<int>(shape.size()));
      length = shape[axis];
      parameters.push_back(without_axis(input, axis));
    }
    return repeated(states, record("body", parameters), call.ints("scan_output_axes"), length);
  }

  List sequence_map() {
    require(!inputs_.empty() && inputs_[0].form == ops::Form::sequence,
            "input 0 must be a sequence");
    const List parameters = map_each(inputs_, [&](const Known& x) { return element_of(x); });
    List results = record("body", parameters);
    for (Known& result : results) {
      const std::vector elements(inputs_[0].tensors.size(), result.as_data().tensor());
      result = {{"", ops::Form::sequence, elements}};
    }
    return results;
  }

 private:
  void require_scalar(size_t i, DType dtype) const {
    require(i < inputs_.size(), "input {} is missing", i);
    const ops::Carried& tensor = inputs_[i].tensor();
    const Sym count = product(tensor.shape);
    require(tensor.dtype == dtype && (count == 1 || !count.is_constant()),
            "input {} must be one {}", i, dtype);
  }

  List record(const std::string& name, const List& parameters) {
    require(functions_.contains(name), "the attribute '{}' is missing", name);
    const Body body = draft_.record(functions_.at(name), parameters);
    plan_.operation.attributes.emplace(name, body.model);
    plan_.inference = draft_.inference();
    return body.results;
  }

  /// What is known of a value that may be `a` or `b`.
  Known either(const Known& a, const Known& b) {
    if (!a.is_tensor() || !b.is_tensor())
      return (a.tensors.size() > b.tensors.size() ? a : b).as_data();
    Known result = a.as_data();
    Syms& shape = result.tensors[0].shape;
    require(a.tensor().dtype == b.tensor().dtype && shape.size() == b.tensor().shape.size(),
            "one result may be {} or {}, which differ in type or rank", a, b);
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      if (to_string(shape[axis]) != to_string(b.tensor().shape[axis]))
        shape[axis] = plan_.inference.unknown();
    }
    // Names meet as they do in a sum.
    const ops::NamedInputs both = {a.named(), b.named()};
    ops::require_names_agree({"Add"}, both);
    if (!shape.empty()) result.layout = ops::result_names({"Add"}, both, shape);
    return result;
  }

  Known element_of(const Known& value) {
    if (value.form != ops::Form::sequence) return value;
    require<UnsupportedError>(!value.tensors.empty(), "{} has no element to take a type from",
                              value.name);
    Known result = {{value.name, ops::Form::tensor, {value.tensors[0]}}};
    for (const ops::Carried& other : value.tensors)
      result = either(result, {{value.name, ops::Form::tensor, {other}}});
    return result;
  }

  /// The last values of what is `carried`, and the piles of whatever else a trip gives.
  List repeated(const List& carried, const List& given, const ops::Ints& axes, const Sym& trips) {
    require(given.size() >= carried.size(), "its body must give back the {} values that it carries",
            carried.size());
    List results;
    for (size_t i = 0; i < carried.size(); ++i) results.push_back(either(carried[i], given[i]));
    for (size_t k = 0; results.size() < given.size(); ++k) {
      results.push_back(with_axis(given[results.size()], k < axes.size() ? axes[k] : 0, trips));
    }
    return results;
  }

  Draft& draft_;
  const Functions& functions_;
  Plan& plan_;
  const List& inputs_;
};

}  // namespace

bool has_bodies(const std::string& type) {
  return type == "If" || type == "Loop" || type == "Scan" || type == "SequenceMap";
}

std::vector<Known> record_bodies(Draft& draft, const Functions& functions, Plan& plan) {
  Recorder recorder(draft, functions, plan);
  const std::string& type = plan.operation.type;
  if (type == "If") return recorder.branches();
  if (type == "Loop") return recorder.loop();
  return type == "Scan" ? recorder.scan() : recorder.sequence_map();
}

}  // namespace pumice::drafting
