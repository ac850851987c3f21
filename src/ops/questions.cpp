// The Builder's answers about sizes, and about the tensors that decide them.
#include <algorithm>

#include "base/integers.h"
#include "base/lists.h"
#include "base/transfers.h"
#include "ops/builder.h"
#include "ops/symbolic.h"
#include "reference/evaluate.h"

namespace pumice::ops {
namespace {

using Role = ir::Value::Role;

/// A shape is a few numbers. Computing more than this to find one would be running the model on
/// the host.
constexpr int64_t max_host_points = int64_t{1} << 20;
/// Of a list of sizes. The longest are the lengths that Split cuts an axis into.
constexpr int64_t max_integers = 65536;
/// Of the arithmetic that is followed back to an input.
constexpr int max_depth = 256;

}  // namespace

bool Builder::at_least(const Sym& a, const Sym& b) {
  if (a.range().lo >= b.range().hi) return true;
  if (a.range().hi < b.range().lo) return false;
  const bool holds = evaluate(a, sizes_) >= evaluate(b, sizes_);
  const Sym margin = holds ? a - b : b - a - 1;
  if (!provably_nonnegative(margin)) add_unique(assumptions_.nonnegative, margin);
  return holds;
}

bool Builder::equal(const Sym& a, const Sym& b) {
  if (evaluate(a, sizes_) > evaluate(b, sizes_)) return at_least(b, a);
  return at_least(a, b) && at_least(b, a);
}

int64_t Builder::fix(const Sym& a) {
  const int64_t value = evaluate(a, sizes_);
  equal(a, value);
  return value;
}

bool Builder::is_constant(const Tensor& tensor) const {
  return graph_.values[tensor.id_].role == Role::constant;
}

// NOLINTBEGIN(bugprone-std-exception-baseclass): these throw signals, not errors

Syms Builder::integers(const Tensor& tensor) {
  require(!is_float(tensor.dtype()), "expected integers, but got {}", tensor.dtype());
  require<UnsupportedError>(at_least(max_integers, product(tensor.shape())),
                            "a list of {} sizes exceeds the limit of {}", tensor.shape(),
                            max_integers);
  // The segment ends as early as it can, so that the arithmetic after it is followed symbolically.
  std::map<ir::ValueId, size_t> failed;
  const size_t needed =
      std::min(follow(tensor.id_, 0, failed), std::max<size_t>(operators(), 1) - 1);
  if (const auto found = symbolic_.find(tensor.id_); found != symbolic_.end()) {
    return settled(found->second);
  }
  if (needed > 0) throw NeedsResults{needed};
  const Array array = contents(tensor);
  Syms elements(array.size());
  for (int64_t i = 0; i < array.size(); ++i) elements[i] = read_element(array, i).integer();
  return elements;
}

/// Makes a value symbolic if it is arithmetic on sizes and on small inputs. If it is not, because
/// the device must compute something first, gives the number of operators that this takes.
size_t Builder::follow(ir::ValueId id, int depth, std::map<ir::ValueId, size_t>& failed) {
  if (symbolic_.contains(id) || !from_inputs_.contains(id)) return 0;
  if (failed.contains(id)) return failed[id];
  if (graph_.values[id].role == Role::input) {
    bind_elements(id);
    return 0;
  }
  const ir::Node& node = graph_.nodes[producers_.at(id)];
  size_t needed = 0;
  const auto is_float_data = [&](ir::ValueId input) {
    return is_float(graph_.values[input].type.dtype) && from_inputs_.contains(input) &&
           !symbolic_.contains(input);
  };
  if (depth < max_depth && is_shape_arithmetic(graph_, node) &&
      std::ranges::none_of(node.inputs(), is_float_data)) {
    for (const ir::ValueId input : node.inputs()) {
      needed = std::max(needed, follow(input, depth + 1, failed));
    }
    if (auto elements = symbolic_elements_of(node)) {
      symbolic_.emplace(id, *std::move(elements));
      return 0;
    }
  }
  return failed[id] = needed > 0 || node.sources.empty() ? needed : node.sources[0] + 1;
}

/// Turns the elements of a small input into size variables.
void Builder::bind_elements(ir::ValueId id) {
  const size_t place = place_of_input(id);
  if (place >= received_ || !could_be_sizes(graph_.values[id].type)) return;
  if (!has_contents_) throw NeedsInputContents();
  Syms elements;
  for (int64_t i = 0; i < inputs_[place].size(); ++i) {
    const int64_t value = read_element(inputs_[place], i).integer();
    elements.push_back(is_exact_ ? value : add_size(value, variables_, sizes_));
    assumptions_.bindings.push_back({place, i, elements.back()});
  }
  symbolic_.emplace(id, std::move(elements));
}

Array Builder::contents(const Tensor& tensor) {
  if (is_constant(tensor)) return graph_.values[tensor.id_].data;
  const bool is_computed = graph_.values[tensor.id_].role != Role::input &&
                           from_inputs_.contains(tensor.id_) && !symbolic_.contains(tensor.id_);
  if (is_computed && operators() > 1) throw NeedsResults{operators() - 1};

  const Shape shape = map_each(tensor.shape(), [&](const Sym& extent) { return fix(extent); });
  const auto known = symbolic_.find(tensor.id_);
  if (known == symbolic_.end() && !tensor.is_empty()) return evaluate_on_host(tensor.id_);
  Array array(tensor.dtype(), shape);
  for (int64_t i = 0; i < array.size(); ++i) {
    write_element(array, i, to_scalar(fix(known->second[i]), array.dtype()));
  }
  return array;
}

Array Builder::input_contents(size_t place) {
  require<UnsupportedError>(place < received_, "a shape depends on random numbers");
  if (!has_contents_) throw NeedsInputContents();
  return assumptions_.contents.try_emplace(place, copy_of(inputs_[place])).first->second;
}

/// For an input itself, what follows from constants and sizes, and the little that the segment's
/// first operator makes of its inputs before it asks.
Array Builder::evaluate_on_host(ir::ValueId id) {
  if (graph_.values[id].role == Role::input) return input_contents(place_of_input(id));
  ir::Graph needed = graph_;
  needed.outputs = {id};
  needed.prune_and_sort();
  std::vector<ir::ValueId> read = {id};
  for (const ir::Node& node : needed.nodes) {
    const Syms extents = extents_of(concatenated(node.axes, node.inner));
    if (element_count(ir::capacity_of(extents)) > max_host_points) {
      require<UnsupportedError>(operators() > 1, "a shape depends on too large a computation");
      throw NeedsResults{operators() - 1};
    }
    for (const Sym& size : node.sizes()) fix(size);
    read = concatenated(std::move(read), node.inputs());
  }
  std::vector<Array> inputs(graph_.inputs.size());
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (contains(read, graph_.inputs[i])) inputs[i] = input_contents(i);
  }
  return reference::evaluate(needed, inputs, sizes_)[0];
}

// NOLINTEND(bugprone-std-exception-baseclass)

}  // namespace pumice::ops
