// The verifier and the printer, on a graph written by hand.
#include "ir/graph.h"

#include <gtest/gtest.h>

#include "base/error.h"
#include "ir/print.h"
#include "ir/verify.h"
#include "support/errors.h"

namespace pumice::test {
namespace {

using ir::Expr;
using Role = ir::Value::Role;

/// `y = t * t`, where `t = x - max(x over its row)`.
class HandWrittenGraph : public testing::Test {
 protected:
  HandWrittenGraph() {
    const Syms shape = {2, 3};
    graph.inputs = {graph.add({Role::input, ir::Type::dense(DType::f32, shape), "x"})};
    graph.add({Role::intermediate, ir::Type::dense(DType::f32, {2})});
    graph.outputs = {graph.add({Role::output, ir::Type::dense(DType::f32, shape), "y"})};
    graph.sources = {"largest", "square"};

    const Sym r = Sym::index("r0", 3);
    const Expr t = load(x, {i, j}) - load(top, {i});
    graph.nodes = {{.kind = ir::Node::Kind::reduce,
                    .axes = {{i, 2}},
                    .inner = {{r, 3}},
                    .reductions = {{ScalarOp::max, load(x, {i, r})}},
                    .stores = {{top, {i}, Expr::result(0, DType::f32)}},
                    .sources = {0}},
                   {.axes = {{i, 2}, {j, 3}}, .stores = {{y, {i, j}, t * t}}, .sources = {1}}};
  }

  static Expr load(ir::ValueId id, const Syms& index, DType dtype = DType::f32) {
    return Expr::load(id, dtype, ir::index_exprs(index));
  }
  Expr& element() { return graph.nodes[1].stores[0].element; }
  testing::AssertionResult is_refused(std::string_view reason) const {
    return fails_with<Error>(reason, [&] { ir::verify(graph); });
  }

  static constexpr ir::ValueId x = 0;
  static constexpr ir::ValueId top = 1;
  static constexpr ir::ValueId y = 2;
  Sym i = Sym::index("i0", 2);
  Sym j = Sym::index("i1", 3);
  ir::Graph graph;
};

TEST_F(HandWrittenGraph, IsValidAndPrints) {
  ir::verify(graph);
  EXPECT_EQ(to_string(graph), R"(input %0 "x" : float32[N=2, C=3] NC
reduce (i0 < 2) over (r0 < 3)  # largest
  s0 max= %0[i0, r0]
  %1[i0] = s0  : float32[C=2] C
map (i0 < 2, i1 < 3)  # square
  t0 = (%0[i0, i1] - %1[i0])
  %2[i0, i1] = (t0 * t0)  : float32[N=2, C=3] NC
output %2 "y" : float32[N=2, C=3] NC
)");
}

TEST_F(HandWrittenGraph, IsRefusedOutOfOrderUntilSorted) {
  std::swap(graph.nodes[0], graph.nodes[1]);
  EXPECT_TRUE(is_refused("map [square]"));
  EXPECT_TRUE(is_refused("%1 is loaded before it is stored"));
  graph.prune_and_sort();
  EXPECT_NO_THROW(ir::verify(graph));
}

TEST_F(HandWrittenGraph, LosesANodeThatNoOutputNeeds) {
  element() = load(x, {i, j});
  graph.prune_and_sort();
  ASSERT_EQ(graph.nodes.size(), 1);
  EXPECT_EQ(graph.nodes[0].outputs(), graph.outputs);
}

TEST_F(HandWrittenGraph, IsRefusedWithABrokenLoad) {
  element() = load(x, {i});
  EXPECT_TRUE(is_refused("has 1 indices"));
  element() = load(7, {i, j});
  EXPECT_TRUE(is_refused("there is no value %7"));
  element() = load(x, {i, Sym::index("k", 3)});
  EXPECT_TRUE(is_refused("k is not one of its axes"));
  element() = load(x, {i, j}, DType::i32).cast(DType::f32);
  EXPECT_TRUE(is_refused("is accessed as int32"));
  element() = Expr::load(top, DType::f32, {load(top, {i})});
  EXPECT_TRUE(is_refused("is indexed by float32"));
}

TEST_F(HandWrittenGraph, IsRefusedWithAResultThatDoesNotExistYet) {
  graph.nodes[0].reductions[0].body = Expr::result(0, DType::f32);
  EXPECT_TRUE(is_refused("s0 is used too early"));
}

TEST_F(HandWrittenGraph, IsRefusedWithANodeOfTheWrongKind) {
  graph.nodes[0].kind = ir::Node::Kind::contract;
  EXPECT_TRUE(is_refused("sum of products"));
  graph.nodes[0].kind = ir::Node::Kind::map;
  EXPECT_TRUE(is_refused("it has 1 reductions"));
}

TEST_F(HandWrittenGraph, IsRefusedUnlessEachValueIsStoredOnce) {
  graph.nodes.push_back(graph.nodes[1]);
  EXPECT_TRUE(is_refused("%2 is defined twice"));
  graph.nodes.resize(1);
  EXPECT_TRUE(is_refused("nothing stores output %2"));
}

TEST_F(HandWrittenGraph, IsRefusedWithALayoutOfAnotherRank) {
  graph.values[top].type.layout = ir::Layout::row_major(4);
  EXPECT_TRUE(fails_with<LayoutError>("rank 1 but the layout NCHW", [&] { ir::verify(graph); }));
}

TEST_F(HandWrittenGraph, PrintsASharedSubexpressionOnce) {
  for (int doubling = 0; doubling < 60; ++doubling) element() = element() + element();
  ir::verify(graph);
  EXPECT_LT(to_string(graph).size(), 2000);
}

}  // namespace
}  // namespace pumice::test
