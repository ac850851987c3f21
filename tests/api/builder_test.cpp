// The graph builder's C++ spellings. Its rules are tested from Python.
#include <gtest/gtest.h>

#include <numeric>

#include "api/graph_access.h"
#include "ir/print.h"
#include "ops/lower.h"
#include "pumice/pumice.h"
#include "support/errors.h"

namespace pumice::test {
namespace {

Array counting(const Shape& shape) {
  std::vector<float> values(Array(DType::f32, shape).size());
  std::iota(values.begin(), values.end(), -3.0F);
  return {shape, values};
}

std::vector<Array> run(const Graph& graph, const Feeds& feeds) {
  return Session(graph, {.device = "cpu"}).run(feeds);
}

TEST(GraphBuilder, PrintsEachValueWithItsTypeAndLayout) {
  Graph g;
  const Value x = g.input("x", {DType::f32, {"batch", 5, 5, 2}, "NHWC"});
  const Value w = g.constant(counting({4, 2, 3, 3}), "OIHW");
  g.output("y", relu(conv(x, w, {.pads = {1, 1, 1, 1}}) * 0.5F));
  EXPECT_EQ(to_string(g), R"(input x: float32[batch, 5, 5, 2] NHWC
constant %1: float32[4, 2, 3, 3] OIHW
%2: float32[batch, 5, 5, 4] NHWC = Conv(x, %1, pads=[1, 1, 1, 1])
%3: float32[batch, 5, 5, 4] NHWC = Mul(%2, 0.5)
%4: float32[batch, 5, 5, 4] NHWC = Relu(%3)
y = Identity(%4)
output y: float32[batch, 5, 5, 4] NHWC
)");
}

TEST(GraphBuilder, TypedFunctionsAreTheirOperators) {
  Graph g;
  const Value x = g.input("x", {DType::f32, {1, 2, 4, 4}});
  const Value w = g.constant(counting({2, 2, 2, 2}));
  const Value b = g.constant(counting({2}));
  const Value row = g.constant(counting({4}));
  const Value positive = abs(x) + 1;
  const std::vector<std::pair<Value, Value>> pairs = {
      {conv(x, w, b, {.strides = {2, 1}}), g.op("Conv", {x, w, b}, {{"strides", {2, 1}}})},
      {conv(x, w, {.dilations = {2, 2}}), g.op("Conv", {x, w}, {{"dilations", {2, 2}}})},
      {conv_transpose(x, w, {.group = 2}), g.op("ConvTranspose", {x, w}, {{"group", 2}})},
      {conv_transpose(x, w, b), g.op("ConvTranspose", {x, w, b})},
      {max_pool(x, {2, 3}), g.op("MaxPool", {x}, {{"kernel_shape", {2, 3}}})},
      {average_pool(x, {4, 4}), global_average_pool(x)},
      {matmul(x, row), reduce_sum(x * row, {-1}, false)},
      {softmax(x, 1), exp(x) / reduce_sum(exp(x), {1})},
      {layer_normalization(x, row, row, -1, 2),
       g.op("LayerNormalization", {x, row, row}, {{"epsilon", 2}})},
      {reduce_mean(x), reduce_sum(x) / 32},
      {reduce_max(x, {2}), -reduce_min(0 - x, {2})},
      {transpose(reshape(x, {2, -1}), {1, 0}), g.op("Transpose", {g.op("Reshape", {x, {2, 16}})})},
      {concat({slice(x, 3, 0, 1), slice(x, 3, 3, 4)}, 3), gather(x, {0, 3}, 3)},
      {cast(x < 2, DType::f32), where(x >= 2, 0.0, 1)},
      {cast(x <= 2, DType::f32), where(x > 2, 0.0, 1)},
      {where(equal(x, 0), 1, x), x + cast(abs(x) < 0.5, DType::f32)},
      {clip(x, 0, 6), min(max(x, 0), 6)},
      {pow(sin(x), 2), 1 - cos(x) * cos(x)},
      {tanh(x), 2 * sigmoid(2 * x) - 1},
      {gelu(x), x * (1 + erf(x / 1.41421356)) / 2},
      {log(sqrt(positive)), log(positive) / 2},
      {floor(x + 0.5), x},
      {g.op("Resize", {x, std::nullopt, {1.0, 1.0, 1.0, 1.0}}, {{"mode", "linear"}}), x}};
  for (const auto& [typed, generic] : pairs) {
    g.output(std::to_string(g.outputs().size()), typed);
    g.output(std::to_string(g.outputs().size()), generic);
  }
  const std::vector<Array> results = run(g, {{"x", counting({1, 2, 4, 4})}});
  for (size_t i = 0; i < pairs.size(); ++i) {
    EXPECT_LT(relative_error(results[2 * i], results[2 * i + 1]), 1e-5) << "pair " << i;
  }
}

TEST(GraphBuilder, ACopyDoesNotSeeLaterCalls) {
  Graph g;
  const Value x = g.input("x", {DType::f32, {2}});
  g.output("y", -x);
  Graph copy = g;
  Session session(g, {.device = "cpu"});
  g.output("z", x);
  EXPECT_EQ(copy.outputs().size(), 1U);
  EXPECT_EQ(session.run({{"x", counting({2})}}).size(), 1U);
  EXPECT_TRUE(fails_with<ModelError>("another graph", [&] { copy.output("z", x); }));
}

TEST(GraphBuilder, AValueOutlivesItsGraph) {
  const Value x = Graph().input("x", {DType::f32, {2, 3}, "NC"});
  EXPECT_EQ(to_string(transpose(x, {1, 0})), "%1: float32[3, 2] CN");
}

TEST(GraphBuilder, NamesReachThePrimitives) {
  Graph g;
  const Value x = g.input("x", {DType::f32, {1, 4, 5, 2}, "NHWC"});
  const Value w = g.input("w", {DType::f32, {3, 3, 2, 6}, "HWIO"});
  g.output("y", reshape(conv(x, w), {0, -1, 6}, "NTC"));
  const std::string dump =
      to_string(ops::lower(*GraphAccess::model(g), {{{1, 4, 5, 2}, {3, 3, 2, 6}}}).graph);
  for (const char* type :
       {"\"x\" : float32[N=1, H=4, W=5, C=2] NHWC", "float32[H=3, W=3, I=2, O=6] HWIO",
        "float32[N=1, H=2, W=3, C=6] NHWC", "\"y\" : float32[N=1, T=6, C=6] NTC"}) {
    EXPECT_NE(dump.find(type), std::string::npos) << type << " is not in\n" << dump;
  }
}

TEST(AxisNames, TravelThroughAModelThatDeclaresNone) {
  const ops::Model model = {
      .inputs = {{"x", DType::f32}},
      .outputs = {{"y"}},
      .initializers = {{"w", counting({6, 2, 3, 3})}},
      .operations = {{"Conv", "", "conv", {"x", "w"}, {"c"}},
                     {"Transpose", "", "t", {"c"}, {"y"}, {{"perm", Shape{0, 2, 3, 1}}}}}};
  const std::string dump = to_string(ops::lower(model, {{{1, 2, 4, 5}}}).graph);
  for (const char* type :
       {"\"w\" : float32[O=6, I=2, H=3, W=3] OIHW", "\"y\" : float32[N=1, H=2, W=3, C=6] NHWC"}) {
    EXPECT_NE(dump.find(type), std::string::npos) << type << " is not in\n" << dump;
  }
}

}  // namespace
}  // namespace pumice::test
