// The layers of a statically quantized model are alike but for their scales and zero points. Read
// from a small table, those no longer keep the layers from sharing their kernels.
#include <algorithm>
#include <map>

#include "base/lists.h"
#include "base/narrow.h"
#include "ir/walk.h"
#include "kernels/generate.h"
#include "passes/merging.h"
#include "passes/passes.h"

namespace pumice::passes {
namespace {

using ir::Expr;

/// Takes a number's place among those of its node, and the number.
using Change = std::function<Expr(size_t place, const Expr& number)>;

/// Whether it is a literal that a table of floats can hold.
bool is_number(const Expr& expr) {
  const DType dtype = expr.dtype();
  return expr.kind() == Expr::Kind::literal &&
         (dtype == DType::f32 || dtype == DType::i32 || is_small_integer(dtype)) &&
         expr.cast(DType::f32).cast(dtype).same_as(expr);
}

/// `node` with each use of a number changed, except in arithmetic on positions: that guards loads.
ir::Node with_numbers(ir::Node node, const Change& change) {
  size_t places = 0;
  FingerprintMap<Expr> done;
  std::function<Expr(const Expr&)> visit = [&](const Expr& expr) {
    if (is_number(expr)) return change(places++, expr);
    if (const auto found = done.find(expr.fingerprint()); found != done.end()) return found->second;
    if (expr.is_positional() && !ir::variables_in({&expr, 1}).empty()) return expr;
    const Expr changed = expr.with_args(map_each(expr.args(), visit));
    return done[expr.fingerprint()] = changed;
  };
  node.rewrite(visit);
  return node;
}

/// A number may guard a load whose index comes from data, and attention is known by its numbers.
bool may_take_table(const ir::Node& node, const Target& target) {
  const ir::Exprs parts = ir::subexpressions(node.expressions());
  const auto is_code = [](const Expr& part) { return is_small_integer(part.dtype()); };
  const auto is_indirect = [](const Expr& part) {
    return part.kind() == Expr::Kind::load && !ir::index_syms(part.args());
  };
  return node.kind != ir::Node::Kind::attention && std::ranges::any_of(parts, is_code) &&
         std::ranges::none_of(parts, is_indirect) && fits_bindings(node, target, 1);
}

struct Layer {
  ir::Node* node;
  ir::Exprs numbers;
};

/// Moves the numbers in which `layers` differ into a table for each.
void tabulate(ir::Graph& graph, const std::vector<Layer>& layers) {
  std::vector<size_t> places;
  for (size_t place = 0; place < layers[0].numbers.size(); ++place) {
    const auto differs = [&](const Layer& layer) {
      return !layer.numbers[place].same_as(layers[0].numbers[place]);
    };
    if (std::ranges::any_of(layers, differs)) places.push_back(place);
  }
  if (places.empty()) return;

  for (const Layer& layer : layers) {
    const std::vector<float> entries = map_each(places, [&](size_t place) {
      return static_cast<float>(layer.numbers[place].cast(DType::f32).scalar().real());
    });
    const ir::ValueId table = graph.add({.role = ir::Value::Role::constant,
                                         .type = ir::Type::dense(DType::f32, {std::ssize(entries)}),
                                         .data = Array({std::ssize(entries)}, entries)});
    *layer.node = with_numbers(*layer.node, [&](size_t place, const Expr& number) {
      const auto found = std::ranges::find(places, place);
      if (found == places.end()) return number;
      const Expr entry = Expr::load(table, DType::f32, {Expr::index(found - places.begin())});
      return entry.cast(number.dtype());
    });
  }
}

}  // namespace

void tabulate_scales(ir::Graph& graph, const Target& target) {
  const std::vector<bool> is_fixed = graph.fixed_values();
  std::map<Fingerprint, std::vector<Layer>> alike;
  for (ir::Node& node : graph.nodes) {
    if (is_fixed[node.stores[0].value] || !may_take_table(node, target)) continue;
    ir::Exprs numbers;
    const ir::Node form = with_numbers(node, [&](size_t /*place*/, const Expr& number) {
      numbers.push_back(number);
      return Expr::number(0, number.dtype());
    });
    alike[Fingerprint::of(kernels::kernel_key(graph, form), numbers.size())].push_back(
        {&node, numbers});
  }
  for (const auto& [key, layers] : alike) tabulate(graph, layers);
}

}  // namespace pumice::passes
