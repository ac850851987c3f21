#include "ir/print.h"

#include <set>

#include <utility>
#include "base/lists.h"
#include "base/text.h"
#include "ir/notation.h"
#include "ir/walk.h"

namespace pumice::ir {
namespace {

/// Prints expressions, giving a name to each operation that is used more than once.
class ExprPrinter {
 public:
  explicit ExprPrinter(const Exprs& roots) {
    for (const Expr& expr : subexpressions(roots)) {
      for (const Expr& arg : expr.args()) ++uses_[arg.fingerprint()];
    }
  }

  std::string print(const Expr& expr) {
    if (const auto found = names_.find(expr.fingerprint()); found != names_.end()) {
      return found->second;
    }
    std::string text = spell(expr);
    if (expr.args().empty() || uses_[expr.fingerprint()] < 2) return text;
    std::string name = message("t{}", names_.size());
    definitions_ += message("  {} = {}\n", name, text);
    names_.emplace(expr.fingerprint(), name);
    return name;
  }

  /// The definitions of the names given since the last call.
  std::string take_definitions() { return std::exchange(definitions_, ""); }

 private:
  std::string spell(const Expr& expr) {
    const auto args = map_each(expr.args(), [&](const Expr& arg) { return print(arg); });
    switch (expr.kind()) {
      case Expr::Kind::literal: return to_string(expr.scalar(), expr.dtype());
      case Expr::Kind::index: return to_string(expr.sym());
      case Expr::Kind::nonnegative: return message("({} >= 0)", expr.sym());
      case Expr::Kind::load: return message("%{}{}", expr.value(), args);
      case Expr::Kind::result: return message("s{}", expr.value());
      case Expr::Kind::cast: return message("{}({})", expr.dtype(), args[0]);
      case Expr::Kind::checked_index: return message("checked({}, {})", args[0], expr.sym());
      case Expr::Kind::apply: break;
    }
    const ScalarOpInfo& op = info(expr.op());
    return op.infix.empty() ? message("{}({})", op.name, join(args))
                            : message("({} {} {})", args[0], op.infix, args[1]);
  }

  FingerprintMap<int> uses_;
  FingerprintMap<std::string> names_;
  std::string definitions_;
};

std::string loops_text(const Axes& axes) {
  std::vector<std::string> loops;
  for (const Axis& axis : axes) {
    if (axis.extent != 1) loops.push_back(message("{} < {}", axis.index, axis.extent));
  }
  return "(" + join(loops) + ")";
}

}  // namespace

std::string to_string(const Type& type) {
  const std::string letters = axis_letters(type);
  std::vector<std::string> axes;
  for (const Sym& extent : type.shape) {
    axes.push_back(message("{}={}", letters.substr(axes.size(), 1), extent));
  }
  const std::string storage = type.storage == Storage::buffer ? "" : " " + to_string(type.storage);
  return message("{}{} {}{}", type.dtype, axes, layout_string(type), storage);
}

std::string to_string(Node::Kind kind) {
  switch (kind) {
    case Node::Kind::map: return "map";
    case Node::Kind::reduce: return "reduce";
    case Node::Kind::contract: return "contract";
    case Node::Kind::attention: break;
  }
  return "attention";
}

std::string to_string(const Expr& expr) {
  ExprPrinter printer({expr});
  const std::string text = printer.print(expr);
  return printer.take_definitions() + text;
}

std::vector<std::string> source_names(const Graph& graph, const Node& node) {
  return map_each(node.sources, [&](int source) { return graph.sources[source]; });
}

std::string to_string(const Graph& graph, const Node& node) {
  std::string text;
  for (const Node& stage : node.stages) text += "stage " + to_string(graph, stage);
  text += message("{} {}", node.kind, loops_text(node.axes));
  if (node.kind != Node::Kind::map) text += " over " + loops_text(node.inner);
  if (!node.sources.empty()) text += "  # " + join(source_names(graph, node));
  text += '\n';
  ExprPrinter printer(node.expressions());
  const auto add_line = [&](const std::string& left, const Expr& expr, const std::string& after) {
    const std::string right = printer.print(expr);
    text += message("{}  {} {}{}\n", printer.take_definitions(), left, right, after);
  };
  for (size_t i = 0; i < node.reductions.size(); ++i) {
    const auto& [op, body] = node.reductions[i];
    add_line(message("s{} {}=", i, info(op).infix.empty() ? info(op).name : info(op).infix), body,
             "");
  }
  for (const Store& store : node.stores) {
    std::string after;
    for (const Sym& condition : store.conditions) after += message(" if {} >= 0", condition);
    add_line(message("%{}{} {}", store.value, store.index, store.is_block_sum ? "+=" : "="),
             store.element, message("{}  : {}", after, graph.values[store.value].type));
  }
  return text;
}

std::string to_string(const Graph& graph) {
  std::set<ValueId> given(graph.inputs.begin(), graph.inputs.end());
  std::string body;
  for (const Node& node : graph.nodes) {
    for (const ValueId id : node.inputs()) {
      if (graph.values[id].role == Value::Role::constant) given.insert(id);
    }
    body += to_string(graph, node);
  }
  const auto declare = [&](std::string_view role, ValueId id) {
    const Value& value = graph.values[id];
    return message("{} %{} \"{}\" : {}\n", role, id, value.name, value.type);
  };
  std::string text;
  for (const ValueId id : given) {
    text += declare(graph.values[id].role == Value::Role::input ? "input" : "constant", id);
  }
  text += body;
  for (const ValueId id : graph.outputs) text += declare("output", id);
  return text;
}

}  // namespace pumice::ir
