// The public classes, on the default device.
#include <gtest/gtest.h>
#include <pumice/pumice.h>

#include <cmath>
#include <cstring>

#include "support/errors.h"
#include "support/model.h"

namespace pumice::test {
namespace {

Graph dynamic_layer() { return dense_layer(Sym::size("rows", {3, 4}), 6, 5).graph(); }

Feeds rows_of_input(int64_t rows, uint64_t seed = 1) {
  Random random(seed);
  return {{"x0", random_array(random, {rows, 6})}};
}

double error_of(Session& session, const Feeds& feeds) {
  const Array expected = Session(dynamic_layer(), {.device = "cpu"}).run(feeds)[0];
  return relative_error(session.run(feeds)[0], expected);
}

TEST(Session, ComputesWhatArithmeticSays) {
  TestModel m;
  const auto w = m.constant(Array({2, 2}, std::vector<float>{1, -2, 3, -4}));
  m.output(m.op("Relu", {m.op("MatMul", {m.input({2, 2}), w})}));
  for (const char* device : {"", "cpu"}) {
    Session session(m.graph(), {.device = device});
    const Array y = session.run({{"x0", Array({2, 2}, std::vector<float>{1, 2, -3, -1})}})[0];
    EXPECT_EQ(relative_error(y, Array({2, 2}, std::vector<float>{7, 0, 0, 10})), 0) << device;
  }
}

TEST(Session, StaysUsableAfterBadInputs) {
  Session session(dynamic_layer());
  const auto is_refused = [&](std::string_view reason, const Feeds& feeds) {
    return fails_with<InputError>(reason, [&] { session.run(feeds); });
  };
  EXPECT_TRUE(is_refused("'x0' is missing", {}));
  EXPECT_TRUE(is_refused("no input 'z'", {{"z", Array()}}));
  EXPECT_TRUE(is_refused("wrong type", {{"x0", Array(DType::i32, {3, 6})}}));
  EXPECT_TRUE(is_refused("float32[rows, 6]", {{"x0", Array(DType::f32, {3, 7})}}));
  EXPECT_LT(error_of(session, rows_of_input(3)), 1e-6);
}

TEST(Session, RefusesBadOptions) {
  const auto is_refused = [](std::string_view reason, const Options& options) {
    return fails_with<InputError>(reason, [&] { return Session(dynamic_layer(), options); });
  };
  EXPECT_TRUE(is_refused("no device 'abacus'", {.device = "abacus"}));
  EXPECT_TRUE(is_refused("'nowhere'", {.keep_fp32 = {"nowhere"}}));
  EXPECT_TRUE(is_refused("no input has a dimension 'time'", {.dims = {{"time", 3}}}));
  EXPECT_TRUE(is_refused("cannot be -1", {.dims = {{"rows", -1}}}));
  EXPECT_TRUE(
      is_refused("cannot disable 'magic'", {.device = "vulkan", .disable = {"fp16,magic"}}));
}

TEST(Session, CanExplainOnceItKnowsTheShapes) {
  EXPECT_THROW(Session(dynamic_layer()).explain(), InputError);
  Session fixed(dynamic_layer(), {.dims = {{"rows", 7}}});
  const Explanation explanation = fixed.explain();
  EXPECT_EQ(explanation.dispatches, 1);
  EXPECT_EQ(explanation.kernels.at(0).nodes, (std::vector<std::string>{"Gemm0", "Relu1"}));
  EXPECT_EQ(explanation.kernels.at(0).outputs.at(0).shape, (Shape{7, 5}));
  EXPECT_THROW(fixed.profile(1), InputError);
  fixed.run(rows_of_input(7));
  EXPECT_EQ(fixed.profile(1).at(0).flops, 2 * 7 * 6 * 5);
}

TEST(Session, IndependentKernelsShareABarrier) {
  TestModel m;
  const auto x = m.input({4, 6});
  for (int branch = 0; branch < 3; ++branch) {
    m.output(m.op("Softmax", {m.op("MatMul", {x, m.weight({6, 5})})}));
  }
  const Explanation explanation = Session(m.graph()).explain();
  EXPECT_GE(explanation.dispatches, 4);
  EXPECT_EQ(explanation.barriers, 1);
}

TEST(Session, ResultsAreTheSameBitsAndOutliveLaterRuns) {
  Session session(dynamic_layer());
  const Array first = session.run(rows_of_input(4))[0];
  EXPECT_GT(relative_error(session.run(rows_of_input(4, 2))[0], first), 0.1);
  Session moved = std::move(session);
  const Array again = moved.run(rows_of_input(4))[0];
  EXPECT_EQ(std::memcmp(first.data(), again.data(), first.nbytes()), 0);
}

TEST(Array, RefusesMisuse) {
  const std::vector<float> values = {1, 2, 3};
  EXPECT_THROW(Array({2}, values), InputError);
  EXPECT_THROW(Array(DType::f32, {-1}), InputError);
  EXPECT_THROW(Array(DType::f32, {INT64_MAX, 2}), OutOfMemoryError);
  EXPECT_THROW(Array({3}, values).values<int32_t>(), InputError);
  EXPECT_THROW(Array::view(DType::f32, {3}, values.data()).mutable_data(), InputError);
}

TEST(RelativeError, IsInfiniteForAnyDifferenceButInFiniteFloats) {
  const auto floats = [](float a, float b) { return Array({2}, std::vector{a, b}); };
  EXPECT_DOUBLE_EQ(relative_error(floats(3, 5), floats(3, 4)), 0.2);
  EXPECT_EQ(relative_error(floats(NAN, 1), floats(NAN, 1)), 0);
  EXPECT_EQ(relative_error(floats(NAN, 1), floats(1, 1)), HUGE_VAL);
  EXPECT_EQ(relative_error(floats(0, 0), Array(DType::f32, {1, 2})), HUGE_VAL);
  EXPECT_EQ(relative_error(Array({1}, std::vector{1000}), Array({1}, std::vector{1001})), HUGE_VAL);
}

TEST(Array, EmptyBracesMakeAScalar) {
  const Array scalar({}, std::vector<int64_t>{5});
  EXPECT_EQ(scalar.shape(), Shape());
  EXPECT_EQ(scalar.values<int64_t>()[0], 5);
}

}  // namespace
}  // namespace pumice::test
