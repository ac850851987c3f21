// A product of dequantized tensors is the product of their codes, times their scales. This pass
// comes before fusion, which then sees that the codes are what the product reads, and stores those.
#include <algorithm>

#include "base/lists.h"
#include "ir/walk.h"
#include "kernels/bytes.h"
#include "kernels/contraction.h"
#include "passes/merging.h"
#include "passes/passes.h"

namespace pumice::passes {
namespace {

using ir::Expr;

/// With more terms than this, an int32 could overflow where the model's float would not.
constexpr int64_t max_terms = INT32_MAX / (255 * 255);
/// Of the operations and views between a product and its codes.
constexpr int max_steps = 32;

bool is_byte(DType dtype) { return dtype == DType::i8 || dtype == DType::u8; }

/// `(code - zero) * scale`, where the code and the zero point are bytes of one type.
struct Quantized {
  Expr code;
  Expr zero = Expr::number(0, code.dtype());
  Expr scale = Expr::number(1, DType::f32);

  bool is_plain() const { return zero.is_number(0) && scale.is_number(1); }
  Expr centred() const { return kernels::CentredBytes{code, zero.cast(DType::i32)}.expression(); }
};

/// Takes the operands of a contraction apart, looking back through the maps that compute them.
class OperandReader {
 public:
  /// Adds the sources of those maps to `node`.
  OperandReader(const ir::Graph& graph, const std::vector<int>& producers, ir::Node& node)
      : graph_(graph), producers_(producers), node_(node) {}

  std::optional<Quantized> read(const Expr& expr, int steps = 0) {
    const DType dtype = expr.dtype();
    if (is_byte(dtype)) return Quantized{expr};
    const bool holds_differences =
        dtype == DType::f32 || dtype == DType::f16 || dtype == DType::i32;
    if (!holds_differences || ++steps > max_steps) return std::nullopt;
    if (expr.kind() == Expr::Kind::load) return through_load(expr, steps);
    if (expr.kind() == Expr::Kind::cast) {
      const auto from = read(expr.args()[0], steps);
      return from && (is_float(dtype) || from->scale.is_number(1)) ? from : std::nullopt;
    }
    if (expr.is(ScalarOp::sub)) return less_zero(expr.args()[0], expr.args()[1], steps);
    if (expr.is(ScalarOp::mul)) return scaled(expr.args()[0], expr.args()[1], steps);
    return expr.is(ScalarOp::select) ? padded(expr, steps) : std::nullopt;
  }

 private:
  bool varies_along_k(const Expr& expr) const { return uses_any({&expr, 1}, node_.inner); }

  std::optional<Quantized> through_load(const Expr& load, int steps) {
    const int producer = producers_[load.value()];
    if (producer < 0 || graph_.nodes[producer].kind != ir::Node::Kind::map) return std::nullopt;
    const ir::Node& map = graph_.nodes[producer];
    add_sources(node_, map);
    return read(ir::substitute(map.stores[0].element, indices_of(map.axes), load.args()), steps);
  }

  std::optional<Quantized> less_zero(const Expr& minuend, const Expr& zero, int steps) {
    if (varies_along_k(zero)) return std::nullopt;
    const auto codes = read(minuend, steps);
    if (!codes || !codes->is_plain()) return std::nullopt;
    if (zero.kind() == Expr::Kind::literal) {
      const Expr byte = zero.cast(DType::i32).cast(codes->code.dtype());
      if (!byte.cast(zero.dtype()).same_as(zero)) return std::nullopt;
      return Quantized{codes->code, byte};
    }
    const auto zeros = read(zero, steps);
    if (!zeros || !zeros->is_plain() || zeros->code.dtype() != codes->code.dtype())
      return std::nullopt;
    return Quantized{codes->code, zeros->code};
  }

  std::optional<Quantized> scaled(const Expr& factor, const Expr& scale, int steps) {
    if (!is_float(scale.dtype()) || varies_along_k(scale)) return std::nullopt;
    auto result = read(factor, steps);
    if (result) result->scale = result->scale * widen(scale);
    return result;
  }

  /// Padding is a code that equals the zero point. That and the scale then lose their guard, which
  /// they can only do without if it is about other axes than theirs.
  std::optional<Quantized> padded(const Expr& choice, int steps) {
    const Expr& guard = choice.args()[0];
    if (!guard.is_positional() || !choice.args()[2].is_number(0)) return std::nullopt;
    auto result = read(choice.args()[1], steps);
    if (!result) return std::nullopt;
    const Syms guarded = ir::variables_in({&guard, 1});
    for (const Sym& variable : ir::variables_in(ir::Exprs{result->zero, result->scale})) {
      if (contains(guarded, variable)) return std::nullopt;
    }
    result->code = select(guard, result->code, result->zero);
    return result;
  }

  const ir::Graph& graph_;
  const std::vector<int>& producers_;
  ir::Node& node_;
};

/// A depthwise convolution has a kernel of its own, for floats.
bool gains_from_integers(const ir::Node& node, const Target& target, bool fp16) {
  return !(fp16 && target.matrix) && kernels::Contraction(node).columns.size() > 1 &&
         product(extents_of(node.inner)).range().hi <= max_terms;
}

/// Has `node` store its int32 sums, and returns the map that makes its former result of them.
ir::Node rescaling(ir::Graph& graph, ir::Node& node, const Expr& scale) {
  const ir::Store result = node.stores[0];
  const ir::ValueId sums = graph.add({.type = ir::Type::dense(DType::i32, extents_of(node.axes))});
  node.stores = {{sums, result.index, Expr::result(0, DType::i32)}};
  const Expr sum = Expr::load(sums, DType::i32, ir::index_exprs(result.index));
  return {.axes = node.axes,
          .stores = {{result.value, result.index, sum.cast(result.element.dtype()) * scale}},
          .sources = node.sources,
          .keeps_fp32 = node.keeps_fp32};
}

}  // namespace

void multiply_bytes(ir::Graph& graph, const Target& target, bool fp16) {
  const auto holds_bytes = [](const ir::Value& value) { return is_byte(value.type.dtype); };
  if (!target.features.integer_dot || std::ranges::none_of(graph.values, holds_bytes)) return;
  const std::vector<int> producers = graph.producers();
  std::vector<ir::Node> rescalings;
  for (ir::Node& node : graph.nodes) {
    if (node.kind != ir::Node::Kind::contract) continue;
    const bool has_floats = is_float(node.lhs().dtype());
    ir::Node exact = node;
    OperandReader reader(graph, producers, exact);
    const auto lhs = reader.read(node.lhs());
    const auto rhs = reader.read(node.rhs());
    if (!lhs || !rhs || (has_floats && !gains_from_integers(node, target, fp16))) continue;
    exact.reductions = {ir::sum_of_products(lhs->centred(), rhs->centred())};
    if (has_floats) rescalings.push_back(rescaling(graph, exact, lhs->scale * rhs->scale));
    node = std::move(exact);
  }
  graph.nodes = concatenated(std::move(graph.nodes), rescalings);
  graph.prune_and_sort();
}

}  // namespace pumice::passes
