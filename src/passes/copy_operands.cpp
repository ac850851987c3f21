// A model's input comes in the type and the layout that its caller has. A large product reads each
// element dozens of times, so it gains more from a copy that suits it than the copy costs.
#include <map>

#include "ir/walk.h"
#include "kernels/contraction.h"
#include "passes/passes.h"
#include "passes/patterns.h"

namespace pumice::passes {
namespace {

using ir::Expr;

/// The length of the other operand, and the multiply-adds, from which a copy pays.
constexpr int64_t min_reuse = 512;
constexpr int64_t min_work = int64_t{1} << 30;

class OperandCopier {
 public:
  explicit OperandCopier(ir::Graph& graph) : graph_(graph) {}

  std::vector<ir::Node> run() {
    for (ir::Node& node : graph_.nodes) {
      if (node.kind != ir::Node::Kind::contract || !node.half_operands ||
          std::ssize(node.reductions) > node.products)
        continue;
      const kernels::Contraction contraction(node);
      if (contraction.tiles(1, 1) * contraction.depth.size() < min_work) continue;
      for (int p = 0; p < node.products; ++p) {
        const Expr lhs = node.reductions[p].body.args()[0];
        node.reductions[p] =
            ir::sum_of_products(from_copy(node, lhs, contraction.columns.size()),
                                from_copy(node, node.rhs(p), contraction.rows.size()));
      }
    }
    return std::move(copies_);
  }

 private:
  /// Only padding may come between the load and the product, which rounds to fp16 anyway.
  Expr from_copy(const ir::Node& node, const Expr& operand, int64_t reuse) {
    if (reuse < min_reuse) return operand;
    const bool is_padded = operand.is(ScalarOp::select) && operand.args()[0].is_positional();
    const Expr load = without_casts(is_padded ? operand.args()[1] : operand);
    if (load.kind() != Expr::Kind::load ||
        graph_.values[load.value()].role != ir::Value::Role::input || !is_float(load.dtype())) {
      return operand;
    }
    const auto [entry, is_new] = copy_of_.emplace(load.value(), 0);
    if (is_new) entry->second = add_copy(node, load.value());
    const Expr copied = Expr::load(entry->second, DType::f16, load.args()).cast(load.dtype());
    return ir::Rewriter([&](const Expr& e) { return e.same_as(load) ? copied : e; })(operand);
  }

  ir::ValueId add_copy(const ir::Node& reader, ir::ValueId input) {
    const ir::Type given = graph_.values[input].type;
    ir::Value copy = {
        .type = ir::Type::dense(DType::f16, given.shape),
        .kept_because = "a large product is quicker with an operand in its own layout"};
    copy.type.axis_names = given.axis_names;
    const ir::ValueId id = graph_.add(std::move(copy));
    ir::Node node = {.axes = ir::make_axes("i", given.shape), .sources = reader.sources};
    const Syms index = indices_of(node.axes);
    node.stores = {
        {id, index, Expr::load(input, given.dtype, ir::index_exprs(index)).cast(DType::f16)}};
    copies_.push_back(std::move(node));
    return id;
  }

  ir::Graph& graph_;
  std::map<ir::ValueId, ir::ValueId> copy_of_;
  std::vector<ir::Node> copies_;
};

}  // namespace

void copy_operands(ir::Graph& graph) {
  const std::vector<ir::Node> copies = OperandCopier(graph).run();
  graph.nodes.insert(graph.nodes.end(), copies.begin(), copies.end());
  graph.prune_and_sort();
}

}  // namespace pumice::passes
