// Kernels for devices that are not at hand: they must fit the device and be valid SPIR-V.
#include "kernels/generate.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <set>

#include "api/graph_access.h"
#include "base/error.h"
#include "base/lists.h"
#include "ir/print.h"
#include "kir/spirv.h"
#include "ops/lower.h"
#include "support/errors.h"
#include "support/model.h"
#include "support/runnable.h"
#include "support/targets.h"

namespace pumice::test {
namespace {

using kernels::Family;

/// With the fixed shapes that the file declares.
ir::Graph lowered_file(const std::filesystem::path& path) {
  const Graph model = load_onnx(path.string());
  ops::Example example;
  for (const Port& port : model.inputs()) {
    example.shapes.push_back(
        map_each(port.shape.value(), [](const Dimension& d) { return Sym(d.size.value()); }));
  }
  return ops::lower(*GraphAccess::model(model), example).graph;
}

TestModel one_operator(const std::string& type, const std::vector<Syms>& shapes,
                       DType dtype = DType::f32) {
  TestModel m;
  m.output(m.op(type, map_each(shapes, [&](const Syms& shape) { return m.input(shape, dtype); })));
  return m;
}

class InventedTarget : public testing::TestWithParam<Target (*)()> {
 protected:
  /// Returns the families of the model's kernels.
  std::set<Family> expect_all_runnable(const TestModel& model, bool fp16) const {
    return expect_all_runnable(model.lowered(), fp16, model.variables());
  }

  std::set<Family> expect_all_runnable(ir::Graph graph, bool fp16, const Syms& sizes) const {
    passes::optimize(graph, target, {.fp16 = fp16});
    std::set<Family> families;
    std::set<Fingerprint> done;
    for (const ir::Node& node : graph.nodes) {
      if (!done.insert(kernels::kernel_key(graph, node)).second) continue;
      SCOPED_TRACE(to_string(graph, node));
      const kernels::Generated made = kernels::generate({graph, node, target, sizes});
      EXPECT_NO_THROW(verify_runnable(made.kernel, target));
      families.insert(made.family);
    }
    return families;
  }

  Family half_family() const {
    if (!target.matrix) return Family::fma;
    return target.matrix->lanes ? Family::fragment : Family::staged;
  }

  Target target = GetParam()();
  Sym length = Sym::size("length", {65, 128});
};

TEST_P(InventedTarget, MultipliesMatricesWithTheBestThatItHas) {
  EXPECT_TRUE(expect_all_runnable(dense_layer(128, 256, 192), true).contains(half_family()));
  EXPECT_TRUE(expect_all_runnable(dense_layer(length, 77, 45), true).contains(half_family()));
  EXPECT_TRUE(expect_all_runnable(dense_layer(49, 1024, 64), false).contains(Family::fma));
}

TEST_P(InventedTarget, RunsConvolutions) {
  EXPECT_TRUE(
      expect_all_runnable(residual_convolution(1, 64, 64, 14), true).contains(half_family()));
  expect_all_runnable(residual_convolution(Sym::size("batch", {3, 4}), 3, 10, 15), false);
}

TEST_P(InventedTarget, RunsAttentionOfADynamicLength) {
  EXPECT_EQ(expect_all_runnable(attention(3, length, 64), true).contains(Family::attention),
            half_family() == Family::fragment);
}

TEST_P(InventedTarget, ReducesShortAndLongRows) {
  expect_all_runnable(spelled_out_layer_norm(length, 384), true);
  expect_all_runnable(one_operator("Softmax", {{1, 50257}}), false);
  expect_all_runnable(one_operator("MatMul", {{1, 300}, {300, 1000}}), false);
}

TEST_P(InventedTarget, DequantizesWeightsAsItLoadsThem) {
  for (const DType dtype : {DType::u8, DType::i4, DType::u2, DType::f8e4m3}) {
    TestModel m;
    const auto weights =
        m.op("DequantizeLinear", {m.constant(Array(dtype, {200, 72})), m.weight({72})});
    m.output(m.op("MatMul", {m.input({length, 200}), weights}));
    EXPECT_TRUE(expect_all_runnable(m, true).contains(half_family()));
  }
}

TEST_P(InventedTarget, StoresNarrowTypes) {
  for (const DType dtype : {DType::i8, DType::u16, DType::f16, DType::bf16}) {
    expect_all_runnable(one_operator("Add", {{3, 1}, {length}}, dtype), false);
    expect_all_runnable(one_operator("Less", {{3, 1}, {7}}, dtype), false);
  }
}

TEST_P(InventedTarget, ComputesWithInt64) {
  for (const char* type : {"Div", "Less", "MatMul"})
    expect_all_runnable(one_operator(type, {{40, 40}, {40, 40}}, DType::i64), false);
}

TEST_P(InventedTarget, CoversMoreWorkgroupsThanOneAxisOfTheGridHolds) {
  expect_all_runnable(one_operator("Add", {{9001, 1}, {3001}}), false);
}

TEST_P(InventedTarget, ReadsMoreTensorsThanItCanBind) {
  TestModel m;
  const auto inputs = map_each(sequence(0, 30), [&](int) { return m.input({length, 4}); });
  m.output(m.op("Sum", inputs));
  m.output(m.op("Concat", inputs, {{"axis", int64_t{1}}}));
  expect_all_runnable(m, false);
}

TEST_P(InventedTarget, TakesTensorsBeyondItsRangeAndItsAllocations) {
  target.limits.buffers = std::max<int64_t>(target.limits.buffers, 24);
  TestModel m;
  const auto table = m.input({400'000, 768});
  m.output(m.op("Gather", {table, m.input({length}, DType::i64)}));
  m.output(m.op("MatMul", {table, m.input({768, 1})}));
  m.output(m.op("Relu", {table}));
  expect_all_runnable(m, false);
}

/// `./dev test --all` exports the zoo, and names its folder.
TEST_P(InventedTarget, CompilesTheZoo) {
  const char* zoo = std::getenv("PUMICE_ZOO");  // NOLINT(concurrency-mt-unsafe)
  if (zoo == nullptr) GTEST_SKIP() << "PUMICE_ZOO is not set";
  ASSERT_FALSE(std::filesystem::is_empty(zoo));
  for (const std::filesystem::path& folder : std::filesystem::directory_iterator(zoo)) {
    SCOPED_TRACE(folder.string());
    const ir::Graph graph = lowered_file(folder / "model.onnx");
    for (const bool fp16 : {false, true}) expect_all_runnable(graph, fp16, {});
  }
}

INSTANTIATE_TEST_SUITE_P(All, InventedTarget,
                         testing::Values(nvidia_like, unknown_lanes, bare_vulkan, adreno_like,
                                         mali_like, intel_like, amd_like, apple_like),
                         [](const auto& test) { return test.param().name; });

TEST(Generate, AMissingFeatureIsNamed) {
  const Target target = bare_vulkan();
  EXPECT_TRUE(fails_with<UnsupportedError>("float64", [&] {
    const ir::Graph graph = one_operator("Add", {{4}, {4}}, DType::f64).optimized(target);
    return kernels::generate({graph, graph.nodes[0], target});
  }));
}

TEST(Generate, TooFewBindingsForATensorAreNamed) {
  const Target target = bare_vulkan();
  EXPECT_TRUE(fails_with<UnsupportedError>("6 buffers of up to 134217728 bytes", [&] {
    const ir::Graph graph = one_operator("Relu", {{80'000'000}}).optimized(target);
    return kernels::generate({graph, graph.nodes[0], target});
  }));
}

TEST(Generate, ATeamIsAPowerOfTwoWhereTheLimitOnThreadsIsNot) {
  Target target = mali_like();
  target.limits.threads = 896;
  target.subgroup_size = 8;
  const ir::Graph graph =
      one_operator("Softmax", {{1, 8192}}).optimized(target, {.fewest_kernels = true});
  EXPECT_EQ(kernels::generate({graph, graph.nodes[0], target}).kernel.threads, 512);
}

TEST(Generate, TheValidatorNoticesADamagedModule) {
  const Target target = bare_vulkan();
  const ir::Graph graph = one_operator("Relu", {{4}}).optimized(target);
  std::vector<uint32_t> code =
      kir::to_spirv(kernels::generate({graph, graph.nodes[0], target}).kernel, {});
  code.pop_back();
  EXPECT_NE(spirv_val(code), "");
}

/// The sizes, in bytes, of the kernel's loads from its argument number `argument`.
std::set<size_t> load_widths(const kir::Kernel& kernel, size_t argument) {
  std::set<size_t> widths;
  for (const kir::Instruction& instruction : kernel.code) {
    if (instruction.op != kir::Op::load || instruction.memory != kernel.arguments()[argument])
      continue;
    widths.insert(size_of(instruction.type.dtype) * instruction.type.columns);
  }
  return widths;
}

/// Expects it of the model's last kernel, whose operand another kernel has laid out.
void expect_operands_in_whole_vectors(const TestModel& model) {
  const Target target = nvidia_like();
  const ir::Graph graph = model.optimized(target, {.fp16 = true});
  const auto made = kernels::generate({graph, dispatched(graph).back(), target, model.variables()});
  EXPECT_EQ(made.family, Family::fragment);
  EXPECT_EQ(load_widths(made.kernel, 0), std::set<size_t>{16});
  EXPECT_EQ(load_widths(made.kernel, 1), std::set<size_t>{16});
}

TEST(FragmentKernel, LoadsAMatrixProductsOperandsSixteenBytesAtATime) {
  for (const Sym& rows : {Sym(128), Sym(49), Sym::size("rows", {65, 128})}) {
    TestModel m;
    const auto hidden = m.op("MatMul", {m.input({rows, 64}), m.weight({64, 256})});
    m.output(m.op("MatMul", {m.op("Relu", {hidden}), m.weight({256, 100})}));
    expect_operands_in_whole_vectors(m);
  }
}

TEST(FragmentKernel, LoadsAConvolutionsOperandsSixteenBytesAtATime) {
  TestModel m;
  const auto hidden = m.op("Conv", {m.input({1, 16, 14, 14}), m.weight({64, 16, 1, 1})});
  m.output(m.op("Conv", {hidden, m.weight({32, 64, 3, 3})}, {{"pads", Ints{1, 1, 1, 1}}}));
  expect_operands_in_whole_vectors(m);
}

TEST(Generate, EqualLayersShareAKey) {
  TestModel m;
  auto x = m.input({16, 32});
  for (const char* activation : {"Relu", "Relu", "Relu", "Tanh", "Relu"}) {
    x = m.op(activation, {m.op("MatMul", {x, m.weight({32, 32})})});
  }
  m.output(x);
  const ir::Graph graph = m.optimized(nvidia_like());
  const auto keys = map_each(
      dispatched(graph), [&](const ir::Node& node) { return kernels::kernel_key(graph, node); });
  ASSERT_EQ(keys.size(), 5);
  EXPECT_EQ(keys[1], keys[2]);
  EXPECT_NE(keys[2], keys[3]);
}

}  // namespace
}  // namespace pumice::test
