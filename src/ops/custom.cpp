#include "ops/custom.h"

#include "base/lists.h"
#include "ir/walk.h"
#include "ops/compose.h"
#include "ops/lower.h"

namespace pumice::ops {
namespace {

constexpr std::string_view only_elements =
    "the function must compute one element from its arguments, with element-wise operators alone";

/// `expr` with `element(id)` in place of each load from the value `id`.
Expr with_elements(const Expr& expr, const std::function<Expr(ir::ValueId)>& element) {
  return ir::Rewriter([&](const Expr& part) {
    return part.kind() == Expr::Kind::load ? element(part.value()) : part;
  })(expr);
}

/// The function as one expression, which reads its argument k as the value k.
Expr as_expression(const Model& function) {
  const std::vector<Array> zeros =
      map_each(function.inputs, [](const Port& port) { return Array(*port.dtype, {}); });
  const Lowered lowered = lower(function, {std::vector<Syms>(zeros.size()), {}, zeros, true});
  const ir::Graph& graph = lowered.graph;
  require(!lowered.next && lowered.assumptions.hold_for({}, {}), only_elements);

  std::map<ir::ValueId, Expr> known;
  const auto element = [&](ir::ValueId id) {
    require(known.contains(id), only_elements);
    return known.at(id);
  };
  for (int k = 0; k < std::ssize(zeros); ++k) {
    known.emplace(graph.inputs[k], Expr::load(k, zeros[k].dtype(), {}));
  }
  for (const ir::Node& node : graph.nodes) {
    require(node.axes.empty() && node.inner.empty(), only_elements);
    known.emplace(node.stores[0].value, with_elements(node.stores[0].element, element));
  }
  return element(graph.outputs[0]);
}

/// The shape that the call's inputs broadcast to, and the function's result at each place in it.
std::pair<Syms, Builder::Element> applied(Builder& b, const Call& call, const Expr& function) {
  Tensors inputs = call.inputs();
  Syms shape;
  for (const Tensor& input : inputs) shape = broadcast_shapes(b, shape, input.shape());
  return {shape, [inputs = std::move(inputs), function](const Index& i) {
            return with_elements(function, [&](ir::ValueId k) { return inputs[k].broadcast(i); });
          }};
}

}  // namespace

Lowering custom_map(const Model& function) {
  return [expr = as_expression(function)](Builder& b, const Call& call) {
    const auto [shape, element] = applied(b, call, expr);
    return b.map(shape, element);
  };
}

Lowering custom_reduce(const Model& function) {
  return [expr = as_expression(function)](Builder& b, const Call& call) {
    const std::map<std::string, ScalarOp> ops = {{"sum", ScalarOp::add},
                                                 {"product", ScalarOp::mul},
                                                 {"min", ScalarOp::min},
                                                 {"max", ScalarOp::max}};
    const ScalarOp op = ops.at(call.choice("combine", {"sum", "product", "min", "max"}));
    const auto terms = applied(b, call, expr);
    const std::vector<int> axes = axes_attribute(call, static_cast<int>(terms.first.size()));
    const Tensor total = reduce_axes(b, op, terms.first, axes,
                                     [&](const Index& i) { return widen(terms.second(i)); });
    const Tensor result = cast(b, total, expr.dtype());
    return call.flag("keepdims") ? result : drop_axes(b, result, axes);
  };
}

}  // namespace pumice::ops
