#include "ir/graph.h"

#include <algorithm>

#include "base/integers.h"
#include "base/lists.h"
#include "ir/walk.h"

namespace pumice::ir {

Type Type::dense(DType dtype, Syms shape) {
  const Layout layout = Layout::row_major(static_cast<int>(shape.size()));
  return {dtype, std::move(shape), layout};
}

Syms Value::stored_shape() const {
  return role == Role::intermediate ? to_syms(capacity_of(type.shape)) : type.shape;
}

int64_t Value::capacity_bytes() const {
  const Syms padded = type.layout.padded(to_syms(capacity_of(type.shape)));
  return checked_mul(product(padded).constant(), static_cast<int64_t>(size_of(type.dtype)));
}

Axes make_axes(const std::string& prefix, std::span<const Sym> extents) {
  Axes axes;
  for (const Sym& extent : extents) {
    axes.push_back({Sym::index(prefix + std::to_string(axes.size()), extent), extent});
  }
  return axes;
}

Syms indices_of(const Axes& axes) {
  return map_each(axes, [](const Axis& axis) { return axis.index; });
}

Syms extents_of(const Axes& axes) {
  return map_each(axes, [](const Axis& axis) { return axis.extent; });
}

bool uses_any(std::span<const Expr> exprs, const Axes& axes) {
  const Syms used = variables_in(exprs);
  return std::ranges::any_of(axes, [&](const Axis& axis) { return contains(used, axis.index); });
}

Scalar Reduction::identity() const {
  if (op == ScalarOp::min) return highest(body.dtype());
  if (op == ScalarOp::max) return lowest(body.dtype());
  return Expr::number(op == ScalarOp::mul ? 1 : 0, body.dtype()).scalar();
}

Reduction sum_of_products(const Expr& lhs, const Expr& rhs) {
  return {ScalarOp::add, Expr::unsimplified(ScalarOp::mul, {lhs, rhs})};
}

Exprs Node::expressions() const {
  return concatenated(map_each(reductions, [](const Reduction& r) { return r.body; }),
                      map_each(stores, [](const Store& store) { return store.element; }));
}

void Node::rewrite(const std::function<Expr(const Expr&)>& change) {
  for (int i = 0; i < std::ssize(reductions); ++i) {
    Expr& body = reductions[i].body;
    if (kind == Kind::contract && i < products) {
      const Expr left = change(body.args()[0]);
      reductions[i] = sum_of_products(left, change(body.args()[1]));
    } else {
      body = change(body);
    }
  }
  for (Store& store : stores) store.element = change(store.element);
}

std::vector<ValueId> Node::inputs() const {
  std::vector<ValueId> values;
  const auto add_loads = [&](const Expr& expr) {
    for (const ValueId id : expr.loaded_values()) add_unique(values, id);
  };
  for (const Reduction& reduction : reductions) add_loads(reduction.body);
  for (const Store& store : stores) add_loads(store.element);
  for (const Node& stage : stages) {
    for (const ValueId id : stage.inputs()) add_unique(values, id);
  }
  for (const Node& stage : stages) {
    for (const ValueId id : stage.outputs()) std::erase(values, id);
  }
  return values;
}

std::vector<ValueId> Node::outputs() const {
  std::vector<ValueId> values;
  for (const Store& store : stores) add_unique(values, store.value);
  return values;
}

int64_t Node::terms() const { return product(extents_of(concatenated(axes, inner))).range().hi; }

Syms Node::sizes() const {
  Syms found;
  for (const Axis& axis : concatenated(axes, inner)) add_variables(axis.extent, found);
  for (const Store& store : stores) {
    for (const Sym& a : concatenated(store.index, store.conditions)) add_variables(a, found);
  }
  for (const Node& stage : stages) {
    for (const Sym& size : stage.sizes()) add_unique(found, size);
  }
  for (const Sym& variable : variables_in(expressions())) add_unique(found, variable);
  std::erase_if(found, [](const Sym& variable) { return variable.has_index(); });
  return found;
}

bool Node::is_inner(const Store& store) const {
  return std::ranges::any_of(inner, [&](const Axis& axis) {
    return std::ranges::any_of(store.index,
                               [&](const Sym& a) { return depends_on(a, axis.index); });
  });
}

bool Node::checks_indices() const {
  return std::ranges::any_of(subexpressions(expressions()), [](const Expr& expr) {
    return expr.kind() == Expr::Kind::checked_index;
  });
}

ValueId Graph::add(Value value) {
  values.push_back(std::move(value));
  return static_cast<ValueId>(values.size()) - 1;
}

std::vector<int> Graph::producers() const {
  std::vector<int> result(values.size(), -1);
  for (int node = 0; node < std::ssize(nodes); ++node) {
    for (const Store& store : nodes[node].stores) result[store.value] = node;
  }
  return result;
}

std::vector<std::vector<int>> Graph::readers() const {
  std::vector<std::vector<int>> result(values.size());
  for (int node = 0; node < std::ssize(nodes); ++node) {
    for (const ValueId id : nodes[node].inputs()) result[id].push_back(node);
  }
  return result;
}

std::vector<int> Graph::depths() const {
  const std::vector<bool> is_fixed = fixed_values();
  std::vector<int> ready_at(values.size());
  return map_each(nodes, [&](const Node& node) {
    int depth = 0;
    for (const ValueId id : node.inputs()) depth = std::max(depth, ready_at[id]);
    for (const ValueId id : node.outputs())
      ready_at[id] = is_fixed[id] ? 0 : std::max(ready_at[id], depth + 1);
    return depth;
  });
}

void Graph::prune_and_sort() {
  const std::vector<int> producer = producers();
  enum class State : uint8_t { unseen, open, placed };
  std::vector<State> state(nodes.size(), State::unseen);
  std::vector<Node> sorted;
  // Depth first, with a stack of our own: a chain can be longer than the call stack allows.
  std::vector<ValueId> stack(outputs.rbegin(), outputs.rend());
  while (!stack.empty()) {
    const int node = producer[stack.back()];
    if (node >= 0 && state[node] == State::unseen) {
      state[node] = State::open;
      const std::vector<ValueId> needed = nodes[node].inputs();
      stack.insert(stack.end(), needed.rbegin(), needed.rend());
      continue;
    }
    stack.pop_back();
    if (node >= 0 && state[node] == State::open) {
      state[node] = State::placed;
      sorted.push_back(std::move(nodes[node]));
    }
  }
  nodes = std::move(sorted);
}

std::vector<bool> Graph::fixed_values() const {
  std::vector<bool> fixed(values.size());
  for (size_t id = 0; id < values.size(); ++id)
    fixed[id] = values[id].role == Value::Role::constant;
  for (const Node& node : nodes) {
    const auto is_output = [&](ValueId id) { return values[id].role == Value::Role::output; };
    const bool is_fixed =
        std::ranges::all_of(node.inputs(), [&](ValueId id) { return fixed[id]; }) &&
        std::ranges::none_of(node.outputs(), is_output) && node.sizes().empty();
    for (const Store& store : node.stores) fixed[store.value] = is_fixed;
  }
  return fixed;
}

}  // namespace pumice::ir
