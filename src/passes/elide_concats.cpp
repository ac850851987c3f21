// A Concat costs nothing if whoever makes a piece stores it in its place. The whole then has
// several writers, so neither this pass nor a later one may sort the nodes or ask for producers.
#include <algorithm>

#include "base/lists.h"
#include "ir/walk.h"
#include "passes/fusion/concatenation.h"
#include "passes/passes.h"

namespace pumice::passes {
namespace {

using ir::Expr;
using ir::Node;

class ConcatElider {
 public:
  explicit ConcatElider(ir::Graph& graph)
      : graph_(graph), is_fixed_(graph.fixed_values()), users_(graph.readers()) {
    for (int node = 0; node < std::ssize(graph.nodes); ++node) {
      for (const ir::ValueId id : graph.nodes[node].outputs()) users_[id].push_back(node);
    }
  }

  bool try_to_elide(int concat) {
    const std::vector<Piece> pieces = pieces_of(graph_, graph_.nodes[concat]);
    const ir::ValueId whole = graph_.nodes[concat].stores[0].value;
    if (pieces.empty() || graph_.values[whole].type.storage != Storage::buffer) return false;
    // A kernel has each argument for one purpose, so none may touch two parts of the whole.
    std::vector<int> users;
    for (const int user : users_[whole]) {
      if (user != concat) users.push_back(user);
    }
    for (const Piece& piece : pieces) {
      if (!can_move(piece.value, whole, concat)) return false;
      for (const int user : users_[piece.value]) {
        if (contains(users, user)) return false;
        if (user != concat) users.push_back(user);
      }
    }
    for (const Piece& piece : pieces) {
      for (const int user : users_[piece.value]) redirect(graph_.nodes[user], piece, whole);
    }
    users_[whole] = users;
    return true;
  }

 private:
  bool can_move(ir::ValueId id, ir::ValueId whole, int concat) const {
    const ir::Value& piece = graph_.values[id];
    const ir::Value& target = graph_.values[whole];
    if (piece.role != ir::Value::Role::intermediate || is_fixed_[id] ||
        piece.type.storage != Storage::buffer) {
      return false;
    }
    // Its other readers need all of its digits, and a layout that was chosen for speed.
    const bool has_other_readers = std::ranges::any_of(users_[id], [&](int user) {
      return user != concat && contains(graph_.nodes[user].inputs(), id);
    });
    return !has_other_readers ||
           (piece.type.dtype == target.type.dtype && target.role == ir::Value::Role::intermediate);
  }

  static void redirect(Node& node, const Piece& piece, ir::ValueId whole) {
    node.rewrite(ir::Rewriter([&](const Expr& expr) {
      if (expr.kind() != Expr::Kind::load || expr.value() != piece.value) return expr;
      ir::Exprs index = expr.args();
      for (size_t i = 0; i < index.size(); ++i) {
        index[i] = index[i].kind() == Expr::Kind::index
                       ? Expr::index(index[i].sym() + piece.start[i])
                       : index[i] + Expr::index(piece.start[i]);
      }
      return Expr::load(whole, expr.dtype(), index);
    }));
    for (ir::Store& store : node.stores) {
      if (store.value != piece.value) continue;
      store.value = whole;
      for (size_t i = 0; i < store.index.size(); ++i)
        store.index[i] = store.index[i] + piece.start[i];
    }
    for (Node& stage : node.stages) redirect(stage, piece, whole);
  }

  ir::Graph& graph_;
  std::vector<bool> is_fixed_;
  std::vector<std::vector<int>> users_;  // the nodes that load or store each value
};

}  // namespace

void elide_concats(ir::Graph& graph) {
  ConcatElider elider(graph);
  for (int node = 0; node < std::ssize(graph.nodes); ++node) {
    if (elider.try_to_elide(node)) graph.nodes[node].stores.clear();
  }
  std::erase_if(graph.nodes, [](const Node& node) { return node.stores.empty(); });
}

}  // namespace pumice::passes
