// Kernels for devices that are not at hand: they must fit the device and be valid SPIR-V.
#include "kernels/generate.h"

#include <gtest/gtest.h>
#include <spirv-tools/libspirv.h>

#include <algorithm>
#include <set>

#include "base/error.h"
#include "base/lists.h"
#include "ir/print.h"
#include "kir/spirv.h"
#include "support/errors.h"
#include "support/model.h"
#include "support/targets.h"

namespace pumice::test {
namespace {

using kernels::Family;
using Words = std::vector<uint32_t>;

/// Empty if the module is valid.
std::string spirv_val(const Words& code) {
  spv_context context = spvContextCreate(SPV_ENV_VULKAN_1_1);
  spv_diagnostic diagnostic = nullptr;
  const spv_result_t result = spvValidateBinary(context, code.data(), code.size(), &diagnostic);
  std::string complaint = result == SPV_SUCCESS ? "" : diagnostic->error;
  spvDiagnosticDestroy(diagnostic);
  spvContextDestroy(context);
  return complaint;
}

/// A module's OpCapability instructions come first, after a header of five words.
Words capabilities_of(const Words& code) {
  constexpr uint32_t op_capability = 0x00020011;
  Words found;
  for (size_t i = 5; code[i] == op_capability; i += 2) found.push_back(code[i + 1]);
  return found;
}

void expect_within_limits(const kir::Kernel& kernel, const Target& target) {
  EXPECT_LE(kernel.threads, target.limits.threads);
  EXPECT_LE(kernel.shared_bytes(), target.limits.shared_bytes);
  EXPECT_LE(kernel.grid_x, target.limits.grid_width);
  EXPECT_LE(kernel.grid_y, 65535);
  EXPECT_LE(std::ssize(kernel.arguments()), target.limits.buffers);
  EXPECT_TRUE(kernel.subgroup_size == 0 || kernel.subgroup_size == target.subgroup_size);
}

void expect_runnable(const kir::Kernel& kernel, const Target& target) {
  expect_within_limits(kernel, target);
  const Words code = kir::to_spirv(kernel, {.by_address = target.features.address,
                                            .preserve_nan = target.features.preserves_nan});
  EXPECT_EQ(spirv_val(code), "");
  constexpr uint32_t shader = 1;
  if (feature_names(target).empty()) {
    EXPECT_EQ(capabilities_of(code), Words{shader});
  }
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
    const ir::Graph graph = model.optimized(target, {.fp16 = fp16});
    std::set<Family> families;
    for (const ir::Node& node : graph.nodes) {
      SCOPED_TRACE(to_string(graph, node));
      const kernels::Generated made = kernels::generate({graph, node, target, model.variables()});
      expect_runnable(made.kernel, target);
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

INSTANTIATE_TEST_SUITE_P(All, InventedTarget,
                         testing::Values(nvidia_like, unknown_lanes, bare_vulkan),
                         [](const auto& test) { return test.param().name; });

TEST(Generate, AMissingFeatureIsNamed) {
  const Target target = bare_vulkan();
  EXPECT_TRUE(fails_with<UnsupportedError>("float64", [&] {
    const ir::Graph graph = one_operator("Add", {{4}, {4}}, DType::f64).optimized(target);
    return kernels::generate({graph, graph.nodes[0], target});
  }));
}

TEST(Generate, TheValidatorNoticesADamagedModule) {
  const Target target = bare_vulkan();
  const ir::Graph graph = one_operator("Relu", {{4}}).optimized(target);
  Words code = kir::to_spirv(kernels::generate({graph, graph.nodes[0], target}).kernel, {});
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
