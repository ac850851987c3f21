// A depthwise convolution of a few channels takes less time than the dispatch that it waits for.
// The pointwise convolution after it can add the taps up itself, as it loads its operand.
#include "base/integers.h"
#include "base/lists.h"
#include "ir/walk.h"
#include "kernels/contraction.h"
#include "kernels/generate.h"
#include "passes/located.h"
#include "passes/merging.h"
#include "passes/passes.h"
#include "passes/patterns.h"

namespace pumice::passes {
namespace {

using ir::Expr;
using ir::Node;
using kernels::Family;

/// Taps times channels. On an H200, MobileNetV3 gains from 9 times 72, and loses from 9 times 184.
constexpr int64_t max_loads_in_row = 768;

int64_t taps_of(const Node& window) { return product(extents_of(window.inner)).range().hi; }

bool is_worth_it(const Node& window, const Node& reader, const Target& target) {
  if (kernels::family_of(window, target) != Family::depthwise ||
      kernels::family_of(reader, target) != Family::fragment) {
    return false;
  }
  const kernels::Contraction pointwise(reader);
  const int64_t in_row = taps_of(window) * pointwise.depth.size();
  return in_row <= max_loads_in_row &&
         2 * in_row * pointwise.tiles(1, usual_tile_width) <= dispatch_loads;
}

/// What `window` stores, with its sum written out.
Expr unrolled(const Node& window) {
  Expr sum = Expr::number(0, DType::f32);
  for (int64_t tap = 0; tap < taps_of(window); ++tap) {
    sum = sum + ir::substitute(window.reductions[0].body, indices_of(window.inner),
                               ir::index_exprs(unflatten(tap, extents_of(window.inner))));
  }
  return with_result(window.stores[0].element, sum);
}

}  // namespace

void inline_windows(ir::Graph& graph, const Target& target) {
  const std::vector<int> producers = graph.producers();
  const std::vector<std::vector<int>> readers = graph.readers();
  for (Node& reader : graph.nodes) {
    if (!is_single_product(reader) || reader.lhs().kind() != Expr::Kind::load) continue;
    const ir::ValueId id = reader.lhs().value();
    if (producers[id] < 0 || readers[id].size() > 1 ||
        graph.values[id].role == ir::Value::Role::output)
      continue;
    const Node& window = graph.nodes[producers[id]];
    if (!is_single_product(window) || window.stores.size() > 1 ||
        !is_worth_it(window, reader, target))
      continue;
    const std::optional<Located> at = Located::find(window, window.stores[0], reader.lhs());
    if (!at) continue;
    Node both = reader;
    both.reductions[0] = ir::sum_of_products((*at)(unrolled(window)), reader.rhs());
    add_sources(both, window);
    if (kernels::family_of(both, target) == Family::fragment && fits_bindings(both, target))
      reader = std::move(both);
  }
  drop_unread_stores(graph);
}

}  // namespace pumice::passes
