#include "ir/verify.h"

#include "base/error.h"
#include "base/lists.h"
#include "ir/print.h"
#include "ir/walk.h"

namespace pumice::ir {
namespace {

class Verifier {
 public:
  explicit Verifier(const Graph& graph) : graph_(graph), is_defined_(graph.values.size()) {
    for (size_t id = 0; id < graph.values.size(); ++id) {
      const Value& value = graph.values[id];
      is_defined_[id] = value.role == Value::Role::input || value.role == Value::Role::constant;
    }
  }

  void check_graph() {
    for (const Node& node : graph_.nodes) {
      try {
        check_node(node);
      } catch (const Error&) {
        rethrow_with_context(message("{} {}", node.kind, source_names(graph_, node)));
      }
    }
    for (const ValueId id : graph_.outputs) {
      const Value& value = graph_.values[id];
      invariant(value.role == Value::Role::output, "%{} is not marked as an output", id);
      invariant(is_defined_[id] || contains(value.type.shape, 0), "nothing stores output %{}", id);
    }
  }

 private:
  void check_node(const Node& node) {
    check_form(node);
    for (const Node& stage : node.stages) check_node(stage);
    const Syms outer = indices_of(node.axes);
    const Syms all = concatenated(outer, indices_of(node.inner));
    for (size_t i = 0; i < node.reductions.size(); ++i) {
      check_expr(node.reductions[i].body, all, std::span(node.reductions).first(i));
    }
    for (const Store& store : node.stores) {
      const bool is_inner = node.is_inner(store);
      invariant(!is_inner || node.kind == Node::Kind::reduce, "a store uses a contracted axis");
      check_expr(store.element, is_inner ? all : outer, node.reductions);
      check_access(store.value, store.index.size(), store.element.dtype());
      for (const Sym& a : concatenated(store.index, store.conditions)) check_scope(a, all);
    }
    for (const Store& store : node.stores) {
      // Kernels may each store a part of a concatenation.
      const bool is_whole =
          product(graph_.values[store.value].type.shape) ==
          product(
              extents_of(node.is_inner(store) ? concatenated(node.axes, node.inner) : node.axes));
      invariant(!is_defined_[store.value] || !is_whole, "%{} is defined twice", store.value);
      is_defined_[store.value] = true;
    }
    for (const Node& stage : node.stages) {
      for (const ValueId id : stage.outputs()) is_defined_[id] = false;
    }
  }

  static void check_form(const Node& node) {
    invariant(!node.stores.empty(), "it stores nothing");
    invariant((node.kind == Node::Kind::map) == node.reductions.empty(), "it has {} reductions",
              node.reductions.size());
    invariant(node.kind != Node::Kind::map || node.inner.empty(), "it has inner axes");
    invariant(node.kind != Node::Kind::attention ||
                  (node.inner.size() == 2 && node.reductions.size() == 4),
              "it is not attention");
    if (node.kind != Node::Kind::contract) return;
    for (const auto& [op, body] : std::span(node.reductions).first(node.products)) {
      invariant(op == ScalarOp::add && body.is(ScalarOp::mul) && body.args()[0].same_as(node.lhs()),
                "it is not a sum of products with one left operand");
    }
    for (const auto& [op, body] : std::span(node.reductions).subspan(node.products)) {
      invariant(op == ScalarOp::add &&
                    (body.same_as(node.lhs()) || body.same_as(node.lhs() * node.lhs())),
                "beside its product, it can only sum its left operand and that one's square");
    }
  }

  void check_expr(const Expr& root, const Syms& scope, std::span<const Reduction> results) const {
    for_each_subexpression({&root, 1}, [&](const Expr& expr) {
      check_scope(expr.sym(), scope);
      if (expr.kind() == Expr::Kind::result) {
        invariant(expr.value() < std::ssize(results), "s{} is used too early", expr.value());
        invariant(expr.dtype() == results[expr.value()].body.dtype(), "s{} is not {}", expr.value(),
                  expr.dtype());
      }
      if (expr.kind() != Expr::Kind::load) return;
      check_access(expr.value(), expr.args().size(), expr.dtype());
      invariant(is_defined_[expr.value()], "%{} is loaded before it is stored", expr.value());
      for (const Expr& index : expr.args()) {
        invariant(index.dtype() == DType::i32, "%{} is indexed by {}", expr.value(), index.dtype());
      }
    });
  }

  static void check_scope(const Sym& a, const Syms& scope) {
    any_variable(a, [&](const Sym::Term& term) {
      const auto is_it = [&](const Sym& axis) { return term.is_of(axis); };
      invariant(!term.atom->has_index || std::ranges::any_of(scope, is_it),
                "{} is not one of its axes", term.atom->name);
      return false;
    });
  }

  void check_access(ValueId id, size_t rank, DType dtype) const {
    invariant(id >= 0 && id < std::ssize(graph_.values), "there is no value %{}", id);
    const Type& type = graph_.values[id].type;
    require<LayoutError>(type.layout.rank() == type.rank(), "%{} has rank {} but the layout {}", id,
                         type.rank(), type.layout);
    invariant(rank == type.shape.size(), "%{} is {} but has {} indices", id, type, rank);
    // Loads and stores convert between fp32 arithmetic and fp16 storage.
    invariant(dtype == type.dtype || (dtype == DType::f32 && type.dtype == DType::f16),
              "%{} is {} but is accessed as {}", id, type, dtype);
  }

  const Graph& graph_;
  std::vector<bool> is_defined_;
};

}  // namespace

void verify(const Graph& graph) { Verifier(graph).check_graph(); }

}  // namespace pumice::ir
