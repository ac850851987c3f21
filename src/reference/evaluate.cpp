#include "reference/evaluate.h"

#include <array>

#include "base/integers.h"
#include "base/lists.h"
#include "base/parallel.h"
#include "ir/print.h"
#include "ir/walk.h"
#include "reference/arithmetic.h"
#include "reference/interpreter.h"

namespace pumice::reference {
namespace {

using ir::Axes;
using ir::Expr;

int64_t count_points(const Axes& axes, const Sizes& sizes) {
  return element_count(ir::evaluate_shape(extents_of(axes), sizes));
}

/// Shares `count` items, of `cost` operations each, among threads as ranges (begin, end).
void in_blocks(int64_t count, int64_t cost, const std::function<void(int64_t, int64_t)>& task) {
  const int64_t block = ceil_div(1 << 16, std::max<int64_t>(cost, 1));
  parallel_for(ceil_div(count, block), [&](size_t i) {
    const int64_t begin = static_cast<int64_t>(i) * block;
    task(begin, std::min(begin + block, count));
  });
}

std::vector<Scalar> reduce(const ir::Node& node, const ir::Reduction& reduction,
                           const Environment& environment) {
  const int64_t length = count_points(node.inner, environment.sizes);
  std::vector<Scalar> results(count_points(node.axes, environment.sizes), reduction.identity());
  const DType dtype = reduction.body.dtype();
  in_blocks(std::ssize(results), length, [&](int64_t begin, int64_t end) {
    Interpreter interpreter(environment, node.axes, node.inner);
    const auto& body = interpreter.add(reduction.body);
    interpreter.run(begin * length, end * length, [&](int64_t point, int64_t row) {
      Scalar& result = results[point / length];
      result = apply(reduction.op, dtype, result, body[row]);
    });
  });
  return results;
}

/// An operand of a contraction, written out as one row for each point of the outer axes it uses.
class OperandRows {
 public:
  OperandRows(const ir::Node& node, const Expr& operand, const Environment& environment)
      : length_(count_points(node.inner, environment.sizes)) {
    const Syms used = ir::variables_in({&operand, 1});
    Axes own;
    for (const ir::Axis& axis : node.axes) {
      axes_.emplace_back(evaluate(axis.extent, environment.sizes), contains(used, axis.index));
      if (axes_.back().second) own.push_back(axis);
    }
    elements_.resize(count_points(own, environment.sizes) * length_);
    in_blocks(std::ssize(elements_), 1, [&](int64_t begin, int64_t end) {
      Interpreter interpreter(environment, own, node.inner);
      const auto& column = interpreter.add(operand);
      interpreter.run(begin, end,
                      [&](int64_t point, int64_t row) { elements_[point] = column[row].real(); });
    });
  }

  std::span<const double> row_at(int64_t point) const {
    int64_t start = 0;
    int64_t stride = length_;
    for (auto axis = axes_.rbegin(); axis != axes_.rend(); ++axis) {
      const auto [extent, is_used] = *axis;
      start += is_used ? point % extent * stride : 0;
      stride *= is_used ? extent : 1;
      point /= extent;
    }
    return std::span(elements_).subspan(start, length_);
  }

 private:
  int64_t length_;
  std::vector<std::pair<int64_t, bool>> axes_;  // each outer axis: its extent, and if it is used
  std::vector<double> elements_;
};

double dot(std::span<const double> a, std::span<const double> b) {
  std::array<double, 4> sums = {};  // independent, so that the additions overlap
  size_t k = 0;
  for (; k + 4 <= a.size(); k += 4) {
    for (size_t lane = 0; lane < 4; ++lane) sums[lane] += a[k + lane] * b[k + lane];
  }
  for (; k < a.size(); ++k) sums[0] += a[k] * b[k];
  return (sums[0] + sums[1]) + (sums[2] + sums[3]);
}

/// The same as `reduce`, but evaluates each operand's elements once instead of once per product.
std::vector<Scalar> contract(const ir::Node& node, const Environment& environment) {
  const OperandRows lhs(node, node.lhs(), environment);
  const OperandRows rhs(node, node.rhs(), environment);
  std::vector<Scalar> results(count_points(node.axes, environment.sizes));
  const int64_t length = count_points(node.inner, environment.sizes);
  in_blocks(std::ssize(results), length, [&](int64_t begin, int64_t end) {
    for (int64_t point = begin; point < end; ++point) {
      results[point] = Scalar::from_real(dot(lhs.row_at(point), rhs.row_at(point)));
    }
  });
  return results;
}

Array run_store(const ir::Node& node, const ir::Store& store, const ir::Type& type,
                const Environment& environment) {
  Array array(type.dtype, ir::evaluate_shape(type.shape, environment.sizes));
  const Axes inner = node.is_inner(store) ? node.inner : Axes();
  const int64_t points = count_points(concatenated(node.axes, inner), environment.sizes);
  in_blocks(points, 1, [&](int64_t begin, int64_t end) {
    Interpreter interpreter(environment, node.axes, inner);
    const auto& element = interpreter.add(store.element);
    const auto& position = interpreter.add(Expr::index(flatten(store.index, type.shape)));
    interpreter.run(begin, end, [&](int64_t, int64_t row) {
      const int64_t at = position[row].integer();
      invariant(at >= 0 && at < array.size(), "a store is out of range");
      write_element(array, at, element[row]);
    });
  });
  return array;
}

}  // namespace

std::vector<Array> evaluate(const ir::Graph& graph, const ir::Node& node, const Sizes& sizes,
                            const std::function<const Array&(ir::ValueId)>& array) {
  invariant(node.kind != ir::Node::Kind::attention, "the reference takes attention unfused");
  Environment environment{sizes, array, {}};
  for (const ir::Reduction& reduction : node.reductions) {
    const bool is_product = node.kind == ir::Node::Kind::contract && is_float(node.lhs().dtype()) &&
                            environment.results.empty();
    environment.results.push_back(is_product ? contract(node, environment)
                                             : reduce(node, reduction, environment));
  }
  return map_each(node.stores, [&](const ir::Store& store) {
    return run_store(node, store, graph.values[store.value].type, environment);
  });
}

std::vector<Array> evaluate(const ir::Graph& graph, std::span<const Array> inputs,
                            const Sizes& sizes) {
  std::vector<Array> arrays = map_each(graph.values, [](const ir::Value& v) { return v.data; });
  for (size_t i = 0; i < graph.inputs.size(); ++i) arrays[graph.inputs[i]] = inputs[i];
  std::vector<int> readers_left(arrays.size());
  for (const ir::Node& node : graph.nodes) {
    for (const ir::ValueId id : node.inputs()) ++readers_left[id];
  }

  for (const ir::Node& node : graph.nodes) {
    try {
      const auto stored =
          evaluate(graph, node, sizes, [&](ir::ValueId id) -> const Array& { return arrays[id]; });
      for (size_t i = 0; i < stored.size(); ++i) arrays[node.stores[i].value] = stored[i];
    } catch (const Error&) {
      rethrow_with_context(message("node '{}'", join(source_names(graph, node), "', '")));
    }
    for (const ir::ValueId id : node.inputs()) {
      if (--readers_left[id] == 0) arrays[id] = Array();
    }
  }
  return map_each(graph.outputs, [&](ir::ValueId id) {
    const ir::Type& type = graph.values[id].type;
    const Shape shape = ir::evaluate_shape(type.shape, sizes);
    return element_count(shape) == 0 ? Array(type.dtype, shape) : arrays[id];
  });
}

}  // namespace pumice::reference
