// Inside a kernel everything is fp32, so fp16 only touches what is stored between kernels and what
// goes into a matrix multiply. This pass finds the few values that need fp32's range or digits.
#include <algorithm>
#include <cmath>

#include "base/lists.h"
#include "ir/walk.h"
#include "passes/passes.h"

namespace pumice::passes {
namespace {

using ir::Expr;
using Kind = ir::Node::Kind;

constexpr double largest_half = 65504;
/// Larger constants are weights, and are not searched.
constexpr int64_t max_searched_constant = 1 << 16;
/// A product shallower than this gains nothing from matrix hardware.
constexpr int64_t min_matrix_depth = 8;

bool overflows_half(double value) { return std::isfinite(value) && std::abs(value) > largest_half; }

/// Follows "wide" values: masks made of huge constants, and positions converted from integers.
class WideValues {
 public:
  explicit WideValues(const ir::Graph& graph) : graph_(graph), stored_(graph.values.size()) {}

  void enter(const ir::Node& node) {
    node_ = &node;
    known_.clear();
  }
  void set(ir::ValueId id, bool is_wide) { stored_[id] = is_wide; }

  bool operator()(const Expr& expr) {
    if (!is_float(expr.dtype())) return false;
    if (const auto found = known_.find(expr.fingerprint()); found != known_.end())
      return found->second;
    return known_[expr.fingerprint()] = judge(expr);
  }

 private:
  bool judge(const Expr& expr) {
    const ir::Exprs& args = expr.args();
    switch (expr.kind()) {
      case Expr::Kind::literal: return overflows_half(expr.scalar().real());
      case Expr::Kind::load: return stored_[expr.value()] || holds_huge_constant(expr.value());
      case Expr::Kind::result:
        return !node_->half_operands && (*this)(node_->reductions[expr.value()].body);
      case Expr::Kind::cast:
        return (is_integer(args[0].dtype()) && size_of(args[0].dtype()) > 1) || (*this)(args[0]);
      default: break;
    }
    switch (expr.op()) {
      case ScalarOp::exp:  // where a mask ends
      case ScalarOp::sin:
      case ScalarOp::cos:
      case ScalarOp::tanh:
      case ScalarOp::erf: return false;
      case ScalarOp::div: return (*this)(args[0]);
      case ScalarOp::min:  // an open end of a clip
      case ScalarOp::max:
        return (*this)(args[0]) || (args[1].kind() != Expr::Kind::literal && (*this)(args[1]));
      default: return std::ranges::any_of(args, std::ref(*this));
    }
  }

  bool holds_huge_constant(ir::ValueId id) const {
    const Array& data = graph_.values[id].data;
    for (int64_t i = 0; i < data.size() && data.size() <= max_searched_constant; ++i) {
      if (overflows_half(read_real(data, i))) return true;
    }
    return false;
  }

  const ir::Graph& graph_;
  const ir::Node* node_ = nullptr;
  std::vector<bool> stored_;
  FingerprintMap<bool> known_;
};

/// Whether it holds an fp16 value already, so that rounding it changes nothing.
bool is_half(const Expr& operand) {
  return operand.kind() == Expr::Kind::cast && operand.args()[0].dtype() == DType::f16;
}

/// Softmax turns the absolute error of its input into relative error, and takes masks in it. A test
/// for equality, as in an arg-max, fails if only one side was rounded.
bool needs_exact_inputs(const ir::Node& node) {
  const auto is_sensitive = [](const Expr& e) {
    return e.is(ScalarOp::exp) || (e.is(ScalarOp::equal) && is_float(e.args()[0].dtype()));
  };
  return node.keeps_fp32 ||
         (node.kind == Kind::reduce &&
          std::ranges::any_of(node.reductions, [&](const ir::Reduction& r) {
            return std::ranges::any_of(ir::subexpressions({&r.body, 1}), is_sensitive);
          }));
}

/// Sums, squares and exponentials outgrow fp16 although what they are made from does not.
bool may_outgrow(const ir::Node& node, const ir::Store& store) {
  const Expr& e = store.element;
  const bool is_statistic = node.kind == Kind::reduce && !node.is_inner(store) &&
                            std::ranges::any_of(node.reductions, [](const ir::Reduction& r) {
                              return r.op == ScalarOp::add || r.op == ScalarOp::mul;
                            });
  return is_statistic || e.is(ScalarOp::exp) || e.is(ScalarOp::pow) ||
         (e.is(ScalarOp::mul) && e.args()[0].same_as(e.args()[1]));
}

}  // namespace

void choose_precision(ir::Graph& graph, bool fp16) {
  const std::vector<bool> is_fixed = graph.fixed_values();
  std::vector<bool> can_narrow(graph.values.size());
  std::vector<bool> is_large(graph.values.size());
  WideValues is_wide(graph);
  for (ir::Node& node : graph.nodes) {
    is_wide.enter(node);
    if (node.kind == Kind::contract && node.lhs().dtype() == DType::f32) {
      const bool is_deep = product(extents_of(node.inner)).range().hi >= min_matrix_depth;
      node.half_operands =
          (is_half(node.lhs()) && is_half(node.rhs())) ||
          (fp16 && !node.keeps_fp32 && (is_deep || !is_wide(node.reductions[0].body)));
    }
    if (!fp16) continue;
    const std::vector<ir::ValueId> inputs = node.inputs();
    if (needs_exact_inputs(node)) {
      for (const ir::ValueId id : inputs) can_narrow[id] = false;
    }
    const bool refines_large =
        node.kind == Kind::map &&
        std::ranges::all_of(inputs, [&](ir::ValueId id) { return is_large[id] || is_fixed[id]; });
    for (const ir::Store& store : node.stores) {
      is_wide.set(store.value, is_wide(store.element));
      is_large[store.value] = refines_large || may_outgrow(node, store);
      can_narrow[store.value] =
          !node.keeps_fp32 && !is_wide(store.element) && !is_large[store.value];
    }
  }
  for (size_t id = 0; id < graph.values.size(); ++id) {
    ir::Value& value = graph.values[id];
    if (can_narrow[id] && !is_fixed[id] && value.role == ir::Value::Role::intermediate &&
        value.type.dtype == DType::f32) {
      value.type.dtype = DType::f16;
    }
  }
}

}  // namespace pumice::passes
