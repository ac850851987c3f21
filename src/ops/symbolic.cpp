#include "ops/symbolic.h"

#include <algorithm>
#include <cmath>
#include <exception>

#include "base/error.h"
#include "base/lists.h"
#include "ir/walk.h"
#include "ops/limits.h"

namespace pumice::ops {
namespace {

using ir::Expr;

/// Enough for the pads of the highest rank.
constexpr int64_t max_points = 32;

/// Ends the attempt: the device will compute this value like any other.
struct NotSymbolic : std::exception {};

/// The whole numbers that a type holds without a gap. Floats are followed while they are those.
Range exact_range(DType dtype) {
  constexpr int64_t float_limit = int64_t{1} << 24U;
  if (is_float(dtype)) return {-float_limit, float_limit};
  return {lowest(dtype).integer(), highest(dtype).integer()};
}

int64_t whole_number(Scalar value, DType dtype) {
  if (!is_float(dtype)) return value.integer();
  const double real = value.real();
  const bool is_whole = std::abs(real) <= 0x1p24 && real == std::floor(real);
  return is_whole ? static_cast<int64_t>(real) : throw NotSymbolic();
}

class SymbolicEvaluator {
 public:
  SymbolicEvaluator(const ir::Graph& graph, const std::unordered_map<ir::ValueId, Syms>& known,
                    const std::function<bool(const Sym&)>& decide)
      : graph_(graph), known_(known), decide_(decide) {}

  Sym element(const ir::Node& node, int64_t position) {
    bind(node.axes, position);
    if (node.reductions.empty()) return value_of(node.stores[0].element);
    const ir::Reduction& reduction = node.reductions[0];
    if (is_float(reduction.body.dtype())) throw NotSymbolic();
    Sym result = reduction.identity().integer();
    for (int64_t r = 0; r < product(extents_of(node.inner)).constant(); ++r) {
      bind(node.inner, r);
      result = combine(reduction.op, result, value_of(reduction.body));
    }
    return result;
  }

 private:
  void bind(const ir::Axes& axes, int64_t position) {
    const Syms index = unflatten(position, extents_of(axes));
    for (size_t i = 0; i < axes.size(); ++i) point_[axes[i].index.fingerprint()] = index[i];
  }

  Sym at_point(const Sym& a) {
    Substitution substitution;
    for (const Sym& variable : variables_of(a)) {
      if (variable.has_index()) substitution.bind(variable, point_.at(variable.fingerprint()));
    }
    return substitution(a);
  }

  Sym value_of(const Expr& expr) {
    const Sym value = unwrapped_value_of(expr);
    const Range exact = exact_range(expr.dtype());
    const bool wraps = value.range().lo < exact.lo || value.range().hi > exact.hi;
    return wraps || is_intricate(value) ? throw NotSymbolic() : value;
  }

  Sym unwrapped_value_of(const Expr& expr) {
    const auto arg = [&](size_t i) { return value_of(expr.args()[i]); };
    switch (expr.kind()) {
      case Expr::Kind::literal: return whole_number(expr.scalar(), expr.dtype());
      case Expr::Kind::index: return at_point(expr.sym());
      case Expr::Kind::nonnegative: return truth(decide_(at_point(expr.sym())));
      case Expr::Kind::load: return load(expr);
      case Expr::Kind::cast:
        return expr.dtype() == DType::boolean ? truth(!is_zero(arg(0))) : arg(0);
      case Expr::Kind::checked_index: {
        const Sym index = decide_(arg(0)) ? arg(0) : arg(0) + expr.sym();
        return decide_(index) && decide_(expr.sym() - 1 - index) ? index : throw NotSymbolic();
      }
      default: break;
    }
    switch (expr.op()) {
      case ScalarOp::select: return arg(is_zero(arg(0)) ? 2 : 1);
      case ScalarOp::neg: return -arg(0);
      case ScalarOp::abs: return max(arg(0), -arg(0));
      case ScalarOp::bit_not: return (expr.dtype() == DType::boolean ? 1 : -1) - arg(0);
      case ScalarOp::floor:
      case ScalarOp::round: return arg(0);
      default: break;
    }
    const bool has_fraction = expr.is(ScalarOp::div) && is_float(expr.dtype());
    if (expr.args().size() != 2 || has_fraction) throw NotSymbolic();
    return combine(expr.op(), arg(0), arg(1));
  }

  Sym combine(ScalarOp op, const Sym& a, const Sym& b) {
    switch (op) {
      case ScalarOp::add: return a + b;
      case ScalarOp::sub: return a - b;
      case ScalarOp::mul: return a * b;
      case ScalarOp::div: return truncated_quotient(a, b);
      case ScalarOp::rem: return a - b * truncated_quotient(a, b);
      case ScalarOp::min: return min(a, b);
      case ScalarOp::max: return max(a, b);
      case ScalarOp::equal: return truth(is_zero(a - b));
      case ScalarOp::less: return truth(!decide_(a - b));
      case ScalarOp::less_equal: return truth(decide_(b - a));
      default: break;
    }
    if (!a.is_constant() || !b.is_constant()) throw NotSymbolic();
    switch (op) {
      case ScalarOp::bit_and: return a.constant() & b.constant();
      case ScalarOp::bit_or: return a.constant() | b.constant();
      case ScalarOp::bit_xor: return a.constant() ^ b.constant();
      default: throw NotSymbolic();
    }
  }

  Sym truncated_quotient(const Sym& a, const Sym& b) {
    if (!decide_(b - 1)) throw NotSymbolic();
    return decide_(a) ? a / b : -(-a / b);
  }

  Sym load(const Expr& expr) {
    const ir::Value& value = graph_.values[expr.value()];
    const Sym position = flatten(map_each(expr.args(), [&](const Expr& e) { return value_of(e); }),
                                 value.type.shape);
    if (!position.is_constant() || position.constant() < 0 ||
        position.constant() >= product(value.type.shape).constant()) {
      throw NotSymbolic();
    }
    if (value.role == ir::Value::Role::constant) {
      return whole_number(read_element(value.data, position.constant()), value.type.dtype);
    }
    return known_.at(expr.value())[position.constant()];
  }

  bool is_zero(const Sym& a) { return decide_(a) && decide_(-a); }
  static Sym truth(bool holds) { return holds ? 1 : 0; }

  const ir::Graph& graph_;
  const std::unordered_map<ir::ValueId, Syms>& known_;
  const std::function<bool(const Sym&)>& decide_;
  FingerprintMap<Sym> point_;
};

bool is_few(const Syms& extents) {
  const Sym count = product(extents);
  return count.is_constant() && count.constant() >= 1 && count.constant() <= max_points;
}

bool is_followed(DType dtype) {
  return dtype != DType::u64 && dtype != DType::f16 && dtype != DType::bf16;
}

bool is_constant(const ir::Graph& graph, ir::ValueId id) {
  return graph.values[id].role == ir::Value::Role::constant;
}

}  // namespace

bool could_be_sizes(const ir::Type& type) {
  return !is_float(type.dtype) && is_followed(type.dtype) && is_few(type.shape);
}

bool is_shape_arithmetic(const ir::Graph& graph, const ir::Node& node) {
  const auto is_simple = [&](const Expr& expr) {
    return is_followed(expr.dtype()) &&
           (expr.kind() != Expr::Kind::load || is_constant(graph, expr.value()) ||
            is_few(graph.values[expr.value()].type.shape));
  };
  return is_few(extents_of(concatenated(node.axes, node.inner))) &&
         std::ranges::all_of(ir::subexpressions(node.expressions()), is_simple);
}

std::optional<Syms> symbolic_elements(const ir::Graph& graph, const ir::Node& node,
                                      const std::unordered_map<ir::ValueId, Syms>& known,
                                      const std::function<bool(const Sym&)>& decide) {
  const auto is_known = [&](ir::ValueId id) {
    return known.contains(id) || is_constant(graph, id);
  };
  if (!is_shape_arithmetic(graph, node) || !std::ranges::all_of(node.inputs(), is_known)) {
    return std::nullopt;
  }
  try {
    SymbolicEvaluator evaluator(graph, known, decide);
    Syms elements(product(extents_of(node.axes)).constant());
    for (int64_t i = 0; i < std::ssize(elements); ++i) elements[i] = evaluator.element(node, i);
    return elements;
  } catch (const NotSymbolic&) {
    return std::nullopt;
  } catch (const ModelError&) {  // an overflow, where tensors wrap
    return std::nullopt;
  }
}

}  // namespace pumice::ops
