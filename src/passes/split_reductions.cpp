// One workgroup takes each row of a reduction. Where rows are few and long, that would leave most
// of the device idle.
#include "base/integers.h"
#include "base/lists.h"
#include "ir/walk.h"
#include "passes/fusion/groups.h"
#include "passes/passes.h"

namespace pumice::passes {
namespace {

/// One workgroup reduces this many elements in about the time of a further dispatch.
constexpr int64_t max_row_length = 32768;
constexpr int64_t part_length = 4096;

/// What `a` divides `variable` by, if it does anywhere.
std::optional<Sym> divisor_of(const Sym& a, const Sym& variable) {
  for (const Sym::Term& term : a.terms()) {
    const Syms& operands = term.atom->operands;
    if (term.atom->kind == Atom::Kind::quotient && operands[0] == variable) return operands[1];
    for (const Sym& operand : operands) {
      if (auto divisor = divisor_of(operand, variable)) return divisor;
    }
  }
  return std::nullopt;
}

/// Looks through views, and takes apart the last inner axis if a reshape had merged it, as in a
/// group norm. A part can then span the axis that memory runs along, whichever that turns out to
/// be.
void unflatten_row(const ir::Graph& graph, const std::vector<int>& producers, ir::Node& node) {
  const ir::Rewriter through_views([&](const ir::Expr& expr) {
    const int source = expr.kind() == ir::Expr::Kind::load ? producers[expr.value()] : -1;
    if (source < 0 || !is_view(graph.nodes[source])) return expr;
    return ir::substitute(graph.nodes[source].stores[0].element,
                          indices_of(graph.nodes[source].axes), expr.args());
  });
  ir::Expr body = through_views(node.reductions[0].body);
  while (true) {
    const ir::Axis row = node.inner.back();
    std::optional<Sym> length;
    for (const ir::Expr& expr : ir::subexpressions({&body, 1})) {
      const auto divisor = divisor_of(expr.sym(), row.index);
      if (divisor && !divisor->has_index() && row.extent % *divisor == 0 &&
          (!length || divisor->range().hi > length->range().hi))
        length = divisor;
    }
    if (!length) return;
    const ir::Axes halves =
        ir::make_axes(message("r{}.", node.inner.size()), Syms{row.extent / *length, *length});
    const ir::Expr position = ir::Expr::index(halves[0].index * *length + halves[1].index);
    node.reductions[0].body = body = ir::substitute(body, {&row.index, 1}, {&position, 1});
    node.inner.back() = halves[0];
    node.inner.push_back(halves[1]);
  }
}

/// Makes `node` reduce the results of the returned node, which reduces each part of a row.
ir::Node split(ir::Graph& graph, ir::Node& node) {
  // The longest axis is cut. Which elements share a part is fixed, so results stay repeatable.
  const Shape capacity = ir::capacity_of(extents_of(node.inner));
  const auto cut = std::ranges::max_element(capacity) - capacity.begin();
  const int64_t length =
      std::min(ceil_power_of_two(ceil_div(part_length * capacity[cut], element_count(capacity))),
               capacity[cut]);
  const ir::Axis whole = node.inner[cut];
  const Sym parts = (whole.extent + (length - 1)) / length;
  const Syms shape = concatenated(extents_of(node.axes), {parts});

  ir::Node partial = node;
  partial.axes = ir::make_axes("i", shape);
  partial.inner[cut] = {Sym::index("p", length), length};
  const Sym position = partial.axes.back().index * length + partial.inner[cut].index;
  ir::Reduction& reduction = partial.reductions[0];
  const DType dtype = reduction.body.dtype();
  reduction.body =
      select(ir::Expr::nonnegative(whole.extent - 1 - position),
             ir::substitute(reduction.body, {&whole.index, 1}, ir::index_exprs({&position, 1})),
             ir::Expr::literal(reduction.identity(), dtype));
  const ir::ValueId results = graph.add({.type = ir::Type::dense(dtype, shape)});
  partial.stores = {{results, indices_of(partial.axes), ir::Expr::result(0, dtype)}};

  node.inner = ir::make_axes("r", {&parts, 1});
  node.reductions[0].body = ir::Expr::load(
      results, dtype, ir::index_exprs(indices_of(concatenated(node.axes, node.inner))));
  return partial;
}

}  // namespace

void split_reductions(ir::Graph& graph, const Target& target) {
  const std::vector<int> producers = graph.producers();
  std::vector<ir::Node> partials;
  for (ir::Node& node : graph.nodes) {
    if (node.kind == ir::Node::Kind::reduce &&
        product(extents_of(node.inner)).range().hi > max_row_length &&
        product(extents_of(node.axes)).range().hi < 2 * target.compute_units) {
      unflatten_row(graph, producers, node);
      partials.push_back(split(graph, node));
    }
  }
  graph.nodes = concatenated(std::move(graph.nodes), partials);
  graph.prune_and_sort();
}

}  // namespace pumice::passes
