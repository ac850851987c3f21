#include "passes/fusion/concatenation.h"

#include <utility>

#include "base/lists.h"
#include "ir/walk.h"

namespace pumice::passes {

std::vector<Piece> pieces_of(const ir::Graph& graph, const ir::Node& node) {
  const ir::Expr& element = node.stores[0].element;
  if (node.kind != ir::Node::Kind::map || node.stores.size() > 1 || !element.is(ScalarOp::select))
    return {};
  const Syms whole = extents_of(node.axes);
  const std::vector<ir::ValueId> values = node.inputs();
  // Kernels that store into different slices are different kernels. Many pieces come from the steps
  // of a loop, which should share theirs.
  constexpr size_t max_pieces = 4;
  if (values.size() < 2 || values.size() > max_pieces) return {};
  const auto shape_of = [&](ir::ValueId id) { return graph.values[id].type.shape; };
  const Syms first = shape_of(values[0]);
  const size_t axis = std::ranges::mismatch(whole, first).in1 - whole.begin();
  if (axis == whole.size()) return {};

  std::vector<Piece> pieces;
  Syms start(whole.size());
  for (const ir::ValueId id : values) {
    Syms shape = shape_of(id);
    if (shape.size() != whole.size()) return {};
    const Syms inside = indices_of(ir::make_axes("j", shape));
    Syms there = inside;
    there[axis] = there[axis] + start[axis];
    if (!ir::substitute(element, indices_of(node.axes), ir::index_exprs(there))
             .same_as(ir::Expr::load(id, element.dtype(), ir::index_exprs(inside)))) {
      return {};
    }
    pieces.push_back({id, start});
    start[axis] = start[axis] + std::exchange(shape[axis], whole[axis]);
    if (shape != whole) return {};
  }
  return start[axis] == whole[axis] ? pieces : std::vector<Piece>();
}

}  // namespace pumice::passes
