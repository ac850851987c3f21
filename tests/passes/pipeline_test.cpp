// What the passes make of common patterns: the kernels, and that they still compute the same.
#include "passes/pipeline.h"

#include <gtest/gtest.h>

#include "base/lists.h"
#include "ir/print.h"
#include "passes/passes.h"
#include "reference/evaluate.h"
#include "support/model.h"
#include "support/targets.h"

namespace pumice::test {
namespace {

using Names = std::vector<std::string>;

/// The operators in each kernel of a run. Expects fusion to leave the results as they were.
std::vector<Names> kernels_of(TestModel model, bool across_operators = true) {
  const std::vector<Array> inputs = model.example_inputs();
  ir::Graph graph = model.lowered();
  const std::vector<Array> before = reference::evaluate(graph, inputs, model.sizes());
  passes::fuse(graph, nvidia_like(),
               across_operators ? passes::Fusion::by_cost : passes::Fusion::within_operators);
  const std::vector<Array> after = reference::evaluate(graph, inputs, model.sizes());
  for (size_t i = 0; i < before.size(); ++i) {
    EXPECT_LT(relative_error(after[i], before[i]), 1e-6) << to_string(graph);
  }
  return map_each(dispatched(graph), [&](const ir::Node& n) { return source_names(graph, n); });
}

TEST(Fusion, AConvolutionTakesItsBiasResidualAndActivation) {
  EXPECT_EQ(kernels_of(residual_convolution(2, 8, 4, 5)),
            (std::vector<Names>{{"Conv0", "Add1", "Relu2"}}));
}

TEST(Fusion, TurnedOffLeavesAKernelPerOperator) {
  EXPECT_EQ(kernels_of(residual_convolution(2, 8, 4, 5), false),
            (std::vector<Names>{{"Conv0"}, {"Add1"}, {"Relu2"}}));
}

TEST(Fusion, SoftmaxIsOneKernelAlongAnyAxis) {
  for (const int64_t axis : {0, 1, 2}) {
    TestModel m;
    m.output(m.op("Softmax", {m.input({3, Sym::size("n", {5, 8}), 7})}, {{"axis", axis}}));
    EXPECT_EQ(kernels_of(m).size(), 1) << "axis " << axis;
  }
}

TEST(Fusion, ASpelledOutLayerNormIsOneKernel) {
  EXPECT_EQ(kernels_of(spelled_out_layer_norm(5, 24)).size(), 1);
  EXPECT_EQ(kernels_of(spelled_out_layer_norm(Sym::size("rows", {5, 8}), 24)).size(), 1);
}

TEST(Fusion, AttentionNeedsNoKernelForItsTransposeOrScale) {
  EXPECT_LE(kernels_of(attention(2, 6, 8)).size(), 3);
}

TEST(Fusion, ReductionsOverDifferentAxesOfASquareStayApart) {
  TestModel m;
  const auto rows = m.op("Softmax", {m.input({6, 6})}, {{"axis", int64_t{1}}});
  m.output(m.op("Softmax", {rows}, {{"axis", int64_t{0}}}));
  EXPECT_EQ(kernels_of(m).size(), 2);
}

TEST(Fusion, AnEpilogueCannotReadAnotherThreadsResult) {
  TestModel m;
  const auto y = m.op("MatMul", {m.input({6, 4}), m.weight({4, 6})});
  m.output(m.op("Sub", {y, m.op("Transpose", {y})}));
  EXPECT_EQ(kernels_of(m).size(), 2);
}

TEST(Fusion, AKernelStoresEveryStageThatIsAnOutput) {
  TestModel m;
  const auto y = m.op("MatMul", {m.input({6, 4}), m.weight({4, 6})});
  m.output(y);
  m.output(m.op("Tanh", {y}));
  EXPECT_EQ(kernels_of(m).size(), 1);
}

TEST(Fusion, ALongChainOfDiamondsStaysSmall) {
  TestModel m;
  auto x = m.input({4, 4});
  for (int i = 0; i < 100; ++i) x = m.op("Tanh", {m.op("Add", {x, m.op("Transpose", {x})})});
  m.output(x);
  EXPECT_LT(kernels_of(m).size(), 100);
  EXPECT_LT(to_string(m.optimized(nvidia_like())).size(), 100'000);
}

TEST(Prepacking, WhatComputesAWeightRunsOnlyAtLoad) {
  TestModel m;
  const auto w = m.op("Mul", {m.op("Transpose", {m.weight({96, 64})}), m.scalar(0.5F)});
  m.output(m.op("MatMul", {m.input({16, 64}), w}));
  const ir::Graph graph = m.optimized(nvidia_like(), {.fp16 = true});
  ASSERT_EQ(dispatched(graph).size(), 1);
  const ir::Value& packed = graph.values[dispatched(graph)[0].rhs().value()];
  EXPECT_TRUE(packed.is_prepacked);
  EXPECT_EQ(packed.type.dtype, DType::f16);
}

TEST(Precision, OnlyValuesBetweenKernelsBecomeFp16) {
  TestModel m;
  const auto hidden = m.op("MatMul", {m.input({16, 32}), m.weight({32, 32})});
  m.output(m.op("MatMul", {hidden, m.weight({32, 8})}));
  for (const bool fp16 : {false, true}) {
    const ir::Graph graph = m.optimized(nvidia_like(), {.fp16 = fp16});
    const auto type_of = [&](ir::ValueId id) { return graph.values[id].type.dtype; };
    EXPECT_EQ(type_of(dispatched(graph)[0].stores[0].value), fp16 ? DType::f16 : DType::f32);
    EXPECT_EQ(type_of(graph.inputs[0]), DType::f32);
    EXPECT_EQ(type_of(graph.outputs[0]), DType::f32);
  }
}

TEST(Layouts, ChannelsAreInnermostBetweenConvolutionsButNotAtTheEdges) {
  TestModel m;
  const auto hidden =
      m.op("Conv", {m.input({1, 8, 6, 6}), m.weight({16, 8, 1, 1}), m.weight({16})});
  m.output(m.op("Conv", {hidden, m.weight({8, 16, 3, 3})}));
  const ir::Graph graph = m.optimized(nvidia_like());
  const auto layout_of = [&](ir::ValueId id) { return to_string(graph.values[id].type.layout); };
  ASSERT_EQ(dispatched(graph).size(), 2);
  EXPECT_EQ(layout_of(dispatched(graph)[0].stores[0].value), "NHWC");
  EXPECT_EQ(layout_of(graph.inputs[0]), "NCHW");
  EXPECT_EQ(layout_of(graph.outputs[0]), "NCHW");
}

}  // namespace
}  // namespace pumice::test
