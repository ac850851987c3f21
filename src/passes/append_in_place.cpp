#include "passes/append_in_place.h"

#include <algorithm>
#include <map>

#include "base/lists.h"
#include "ir/walk.h"

namespace pumice::passes {
namespace {

using ir::Expr;

/// What `node` copies whole and unchanged, or -1.
ir::ValueId copied_by(const ir::Graph& graph, const ir::Node& node) {
  const Expr& element = node.stores[0].element;
  const bool is_copy = node.kind == ir::Node::Kind::map && element.kind() == Expr::Kind::load &&
                       ir::index_syms(element.args()) == indices_of(node.axes) &&
                       graph.values[element.value()].type.shape == extents_of(node.axes);
  return is_copy ? element.value() : -1;
}

/// Loads `part` at `index`, where the part starts at `start` along `axis`.
Expr load_part(const ir::Graph& graph, ir::ValueId part, DType dtype, Syms index, int axis,
               const Sym& start) {
  index[axis] = graph.values[part].type.shape[axis] == 1 ? 0 : index[axis] - start;
  return Expr::load(part, dtype, ir::index_exprs(index));
}

/// The element of a `node` that starts with the past and goes on with `rest`.
Expr after_past(const ir::Graph& graph, const ir::Node& node, const Append& append,
                const Expr& rest) {
  const Syms index = indices_of(node.axes);
  const Sym& length = graph.values[append.past].type.shape[append.axis];
  return select(Expr::nonnegative(length - 1 - index[append.axis]),
                load_part(graph, append.past, rest.dtype(), index, append.axis, 0), rest);
}

bool starts_with_past(const ir::Graph& graph, const ir::Node& node, const Append& append) {
  const Expr& element = node.stores[0].element;
  Syms shape = graph.values[append.past].type.shape;
  if (node.kind != ir::Node::Kind::map || node.axes.size() != shape.size()) return false;
  shape[append.axis] = node.axes[append.axis].extent;
  return shape == extents_of(node.axes) && element.is(ScalarOp::select) &&
         element.same_as(after_past(graph, node, append, element.args()[2]));
}

/// Returns the node that computes the rows, and makes `concatenation` store `present` from them.
ir::Node split(ir::Graph& graph, ir::Node& concatenation, Append& append) {
  const Sym length = graph.values[append.past].type.shape[append.axis];
  ir::Value rows = graph.values[append.present];
  rows.type.shape[append.axis] = rows.type.shape[append.axis] - length;
  append.rows = graph.add(rows);
  graph.outputs.push_back(append.rows);

  ir::Node node = concatenation;
  node.axes = ir::make_axes("i", rows.type.shape);
  Syms shifted = indices_of(node.axes);
  shifted[append.axis] = shifted[append.axis] + length;
  const Syms index = indices_of(concatenation.axes);
  const Expr rest = concatenation.stores[0].element.args()[2];
  node.stores = {
      {append.rows, indices_of(node.axes), ir::substitute(rest, index, ir::index_exprs(shifted))}};

  const Expr row = load_part(graph, append.rows, rest.dtype(), index, append.axis, length);
  concatenation.stores = {{append.present, index, after_past(graph, concatenation, append, row)}};
  return node;
}

void redirect_loads(ir::Graph& graph, const std::map<ir::ValueId, ir::ValueId>& replacements) {
  const ir::Rewriter redirect([&](const Expr& expr) {
    if (expr.kind() != Expr::Kind::load || !replacements.contains(expr.value())) return expr;
    return Expr::load(replacements.at(expr.value()), expr.dtype(), expr.args());
  });
  for (ir::Node& node : graph.nodes) node.rewrite(std::cref(redirect));
}

/// Several kernels may store the rows, if those are a concatenation themselves.
void redirect_stores(ir::Graph& graph, const Append& append) {
  const Sym& length = graph.values[append.past].type.shape[append.axis];
  for (ir::Node& node : graph.nodes) {
    for (ir::Store& store : node.stores) {
      if (store.value != append.rows) continue;
      store.value = append.present;
      store.index[append.axis] = store.index[append.axis] + length;
    }
  }
}

}  // namespace

std::vector<Append> split_off_rows(ir::Graph& graph, std::vector<Append> candidates) {
  std::vector<Append> appends;
  std::map<ir::ValueId, ir::ValueId> replacements;
  const std::vector<int> producers = graph.producers();
  std::vector<int> dropped;
  std::vector<ir::Node> added;
  for (Append& append : candidates) {
    // The output is a copy of the concatenation, perhaps at several removes.
    std::vector<ir::ValueId> copies = {append.present};
    while (copies.back() >= 0 && producers[copies.back()] >= 0)
      copies.push_back(copied_by(graph, graph.nodes[producers[copies.back()]]));
    if (copies.back() >= 0) continue;
    copies.pop_back();
    ir::Node& concatenation = graph.nodes[producers[copies.back()]];
    if (replacements.contains(copies.back()) || !starts_with_past(graph, concatenation, append))
      continue;
    added.push_back(split(graph, concatenation, append));
    for (const ir::ValueId copy : copies) replacements[copy] = append.present;
    if (copies.size() > 1) dropped.push_back(producers[append.present]);
    appends.push_back(append);
  }
  if (appends.empty()) return {};
  for (const int node : dropped) graph.nodes[node].stores.clear();
  std::erase_if(graph.nodes, [](const ir::Node& node) { return node.stores.empty(); });
  graph.nodes = concatenated(std::move(graph.nodes), added);
  redirect_loads(graph, replacements);
  graph.prune_and_sort();
  return appends;
}

std::vector<ir::ValueId> append_in_place(ir::Graph& graph, const std::vector<Append>& appends) {
  if (appends.empty()) return {};
  const std::vector<int> producers = graph.producers();
  std::vector<int> readers(graph.values.size());
  for (const ir::Node& node : graph.nodes) {
    for (const ir::ValueId id : node.inputs()) ++readers[id];
  }
  std::vector<ir::ValueId> done;
  for (const Append& append : appends) {
    std::erase(graph.outputs, append.rows);
    graph.values[append.rows].role = ir::Value::Role::intermediate;
    ir::Node& concatenation = graph.nodes[producers[append.present]];
    if (concatenation.stores.size() != 1 || readers[append.rows] != 1 ||
        concatenation.inputs() != std::vector{append.past, append.rows})
      continue;
    concatenation.stores.clear();
    redirect_stores(graph, append);
    done.push_back(append.present);
  }
  std::erase_if(graph.nodes, [](const ir::Node& node) { return node.stores.empty(); });
  return done;
}

}  // namespace pumice::passes
