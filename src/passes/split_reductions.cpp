// One workgroup takes each row of a reduction. Where rows are few and long, that would leave most
// of the device idle.
#include "base/integers.h"
#include "base/lists.h"
#include "ir/walk.h"
#include "passes/long_rows.h"
#include "passes/merging.h"
#include "passes/passes.h"

namespace pumice::passes {
namespace {

constexpr int64_t part_length = 4096;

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
  partial.axes.push_back({Sym::index("part", parts), parts});
  partial.inner[cut] = {Sym::index("p", length), length};
  partial.stores.clear();
  const Sym position = partial.axes.back().index * length + partial.inner[cut].index;
  node.inner = ir::make_axes("r", {&parts, 1});
  for (int i = 0; i < std::ssize(node.reductions); ++i) {
    ir::Reduction& reduction = partial.reductions[i];
    const DType dtype = reduction.body.dtype();
    reduction.body =
        select(ir::Expr::nonnegative(whole.extent - 1 - position),
               ir::substitute(reduction.body, {&whole.index, 1}, ir::index_exprs({&position, 1})),
               ir::Expr::literal(reduction.identity(), dtype));
    const ir::ValueId results = graph.add(
        {.type = ir::Type::dense(dtype, shape),
         .kept_because = "the rows are few and long, so many workgroups take a part of each"});
    partial.stores.push_back({results, indices_of(partial.axes), ir::Expr::result(i, dtype)});
    node.reductions[i].body = ir::Expr::load(
        results, dtype, ir::index_exprs(indices_of(concatenated(node.axes, node.inner))));
  }
  return partial;
}

}  // namespace

void split_reductions(ir::Graph& graph, const Target& target) {
  std::vector<ir::Node> partials;
  for (ir::Node& node : graph.nodes) {
    if (has_long_rows(node) && is_divisible(node) &&
        node.inputs().size() + node.reductions.size() <= max_tensors(target)) {
      unflatten_row(node);
      partials.push_back(split(graph, node));
    }
  }
  graph.nodes = concatenated(std::move(graph.nodes), partials);
  graph.prune_and_sort();
}

}  // namespace pumice::passes
