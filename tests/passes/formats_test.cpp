// Textures and back ends' requirements on invented devices, and the verifier on broken passes.
#include <gtest/gtest.h>

#include <algorithm>

#include "base/error.h"
#include "base/lists.h"
#include "ir/notation.h"
#include "ir/print.h"
#include "ir/texture.h"
#include "ir/verify.h"
#include "ir/verify_formats.h"
#include "kernels/generate.h"
#include "kernels/requirements.h"
#include "passes/passes.h"
#include "reference/evaluate.h"
#include "support/errors.h"
#include "support/model.h"
#include "support/targets.h"

namespace pumice::test {
namespace {

using Operand = Requirement::Operand;
using Role = ir::Value::Role;

const passes::Settings textures = {.fp16 = true, .storage = StoragePolicy::texture};

/// With enough buffers that a convolution fuses with its bias.
Target plain() {
  Target target = bare_vulkan();
  target.limits.buffers = 12;
  return target;
}

TestModel two_convolutions(const Sym& batch, int64_t channels, int64_t side = 6) {
  TestModel m;
  const auto hidden = m.op("Conv", {m.input({batch, 3, side, side}), m.weight({channels, 3, 1, 1}),
                                    m.weight({channels})});
  m.output(m.op("Conv", {hidden, m.weight({8, channels, 3, 3})}));
  return m;
}

int64_t conversions(const ir::Graph& graph) {
  return std::ranges::count_if(
      dispatched(graph), [&](const ir::Node& node) { return kernels::is_conversion(graph, node); });
}

std::string format_of(const ir::Graph& graph, ir::ValueId id) {
  const ir::Type& type = graph.values[id].type;
  return message("{} {}", ir::layout_string(type), type.storage);
}

/// What the last kernel reads first.
std::string hidden_format(const ir::Graph& graph) {
  return format_of(graph, dispatched(graph).back().inputs()[0]);
}

TEST(Textures, HoldTheBytesOfABufferOfTheSameLayout) {
  const Syms shape = {2, 5, 3, 6};
  for (const char* text :
       {"NC[p=4]HW", "NCH[p=4]W", "NCHW[p=4]", "NH[a=2]WC[a=8]", "NCH[p=2]W[p=2]"}) {
    const ir::Layout layout = ir::layout_of(text, "NCHW");
    for (const Storage storage : {Storage::texture2d, Storage::texture3d}) {
      const auto [width, height, depth] = ir::image_extents(layout, shape, storage);
      ASSERT_EQ(width * height * depth * 4, product(layout.padded(shape))) << text;
      for (int64_t element = 0; element < product(shape).constant(); ++element) {
        const Syms index = unflatten(element, shape);
        const auto [at, lane] = ir::texel_place(layout, index, shape, storage);
        ASSERT_EQ(((at[2] * height + at[1]) * width + at[0]) * 4 + lane,
                  layout.offset(index, shape))
            << text;
      }
    }
  }
  EXPECT_EQ(ir::image_extents(ir::layout_of("NC[p=4]HW", "NCHW"), shape, Storage::texture3d),
            (ir::Texels{6, 3, 4}));
}

/// Each input of each kernel is a texture, unless it is the model's. Writing the kernel then checks
/// that its threads store whole texels.
void expect_textures_throughout(const TestModel& model, const Target& target) {
  const ir::Graph graph = model.optimized(target, textures);
  for (const ir::Node& node : dispatched(graph)) {
    for (const ir::ValueId id : node.inputs()) {
      EXPECT_EQ(graph.values[id].type.storage == Storage::buffer,
                graph.values[id].role == Role::input)
          << to_string(graph);
    }
    const kernels::Task task = {graph, node, target, model.variables()};
    EXPECT_TRUE(kernels::generate(task).kernel.has_images());
    const std::vector<kernels::Tile> tiles = kernels::candidate_tiles(task);
    for (size_t i = 0; i < tiles.size(); i += tiles.size() / 3 + 1)
      kernels::generate(task, tiles[i]);
  }
}

TEST(Textures, HoldActivationsAndWeightsOnEveryKindOfDevice) {
  TestModel heads;
  const Syms shape = {2, Sym::size("length", {9, 16}), 32};
  const auto scores = heads.op(
      "MatMul",
      {heads.input(shape), heads.op("Transpose", {heads.input(shape)}, {{"perm", Ints{0, 2, 1}}})});
  const auto mixed = heads.op("MatMul", {heads.op("Softmax", {scores}), heads.input(shape)});
  heads.output(heads.op("MatMul", {mixed, heads.weight({32, 5})}));
  for (const Target& target : {nvidia_like(), unknown_lanes(), plain()}) {
    SCOPED_TRACE(target.name);
    expect_textures_throughout(two_convolutions(Sym::size("batch", {3, 4}), 7), target);
    expect_textures_throughout(heads, target);
  }
}

TEST(Textures, AreTheDefaultOnlyWhereTheTargetPrefersThem) {
  Target target = plain();
  const TestModel model = two_convolutions(1, 8);
  EXPECT_EQ(hidden_format(model.optimized(target)), "NHWC buffer");
  target.prefers_textures = true;
  EXPECT_EQ(hidden_format(model.optimized(target)), "NC[p=4]HW texture2d");
  EXPECT_EQ(hidden_format(model.optimized(target, {.storage = StoragePolicy::buffer})),
            "NHWC buffer");
}

TEST(Textures, GiveWayToThreeDimensionsAndThenToBuffersAsTheTensorGrows) {
  Target target = plain();
  target.limits.image_2d = target.limits.image_3d = 16;
  const auto format_at = [&](int64_t side) {
    return hidden_format(two_convolutions(1, 8, side).optimized(target, textures));
  };
  EXPECT_EQ(format_at(8), "NC[p=4]HW texture2d");
  EXPECT_EQ(format_at(16), "NC[p=4]HW texture3d");
  EXPECT_EQ(format_at(65), "NHWC buffer");
}

TEST(Textures, StayWithinTheImagesThatAKernelCanBind) {
  Target target = plain();
  target.limits.sampled_images = 1;
  const ir::Graph graph = two_convolutions(1, 8).optimized(target, textures);
  const std::vector<ir::ValueId> inputs = dispatched(graph).back().inputs();
  EXPECT_EQ(graph.values[inputs[0]].type.storage, Storage::texture2d);
  EXPECT_EQ(graph.values[inputs[1]].type.storage, Storage::buffer);
  EXPECT_EQ(conversions(graph), 0);
}

TEST(Textures, AtAnOutputAreConvertedOnlyIfTheKernelCannotFillTheirTexels) {
  for (const auto& [text, count] : {std::pair("NC[p=4]HW", 0), std::pair("NCH[p=4]W", 1)}) {
    ir::Graph graph = two_convolutions(1, 8).lowered();
    ir::Type& type = graph.values[graph.outputs[0]].type;
    type.layout = ir::layout_of(text, "NCHW");
    type.storage = Storage::texture3d;
    passes::optimize(graph, nvidia_like(), {});
    EXPECT_EQ(conversions(graph), count) << text;
    EXPECT_EQ(format_of(graph, graph.outputs[0]), message("{} texture3d", text));
  }
}

/// A back end whose multiplier reads aligned channels, and weights in an order of its own.
Target demanding() {
  Target target = plain();
  target.requirements = {{"fma", Operand::lhs, "N**C[a=32]"},
                         {"fma", Operand::rhs, "GO[p=4][acme:4x4]I[p=4]", Storage::texture2d}};
  return target;
}

TEST(Requirements, AreMetByAConversionOnlyWhereNoWriterCanMeetThem) {
  TestModel model = two_convolutions(2, 5);
  const ir::Graph graph = model.optimized(demanding());
  ASSERT_EQ(dispatched(graph).size(), 3);
  EXPECT_EQ(conversions(graph), 1);
  for (const ir::Node& node : sublist(dispatched(graph), 1, 3)) {
    EXPECT_EQ(format_of(graph, node.inputs()[0]), "NHWC[a=32] buffer");
    EXPECT_EQ(format_of(graph, node.inputs()[1]), "GO[p=4][acme:4x4]I[p=4] texture2d");
  }
  const std::vector<Array> inputs = model.example_inputs();
  EXPECT_LT(relative_error(reference::evaluate(graph, inputs, {})[0],
                           reference::evaluate(model.lowered(), inputs, {})[0]),
            1e-6);
}

TEST(Requirements, OfAlignmentAreMetByAnExtentThatNeedsNoPadding) {
  EXPECT_EQ(hidden_format(two_convolutions(1, 64).optimized(demanding())), "NHWC buffer");
}

TEST(Requirements, OfTwoReadersShareOneConversion) {
  TestModel m;
  const auto x = m.input({1, 3, 6, 6});
  for (const int64_t side : {1, 3}) m.output(m.op("Conv", {x, m.weight({8, 3, side, side})}));
  EXPECT_EQ(conversions(m.optimized(demanding())), 1);
}

TEST(Requirements, ThatContradictEachOtherAreAnError) {
  Target target = demanding();
  target.requirements.push_back({"fma", Operand::lhs, "NCHW"});
  EXPECT_TRUE(fails_with<LayoutError>("but the fma kernel needs",
                                      [&] { two_convolutions(1, 8).optimized(target); }));
}

TEST(BrokenPass, TurnsATransposeIntoAReshapeThatKeepsTheOldLayout) {
  TestModel m;
  m.output(
      m.op("Relu", {m.op("Transpose", {m.input({1, 8, 1, 1})}, {{"perm", Ints{0, 2, 3, 1}}})}));
  ir::Graph graph = m.lowered();
  ir::Node& node = graph.nodes[0];
  ir::Type& from = graph.values[node.inputs()[0]].type;
  ir::Type& to = graph.values[node.stores[0].value].type;
  from.axis_names = "NCHW";
  to.axis_names = "NHWC";
  const std::vector<ir::Type> declared = ir::types_of(graph);
  ir::verify_formats(graph, declared);

  node.stores[0].element = ir::Expr::load(
      node.inputs()[0], from.dtype,
      ir::index_exprs(ir::reshape_index(node.stores[0].index, to.shape, from.shape)));
  to.axis_names = from.axis_names;
  EXPECT_TRUE(fails_with<LayoutError>(
      "map [Transpose0]: output 0 (%1) is NCHW in a buffer, but was declared NHWC in a buffer",
      [&] { ir::verify_formats(graph, declared); }));
}

TEST(BrokenPass, LeavesAConstantUnconverted) {
  Target target = plain();
  target.requirements = {{"map", Operand::input, "NC[p=4]HW"}};
  TestModel m;
  m.output(m.op("Add", {m.input({6}), m.weight({1, 8, 6, 6})}));
  ir::Graph graph = m.lowered();
  passes::fuse(graph, target, passes::Fusion::by_cost);
  const ir::ValueId constant = graph.nodes[0].inputs()[1];
  EXPECT_TRUE(fails_with<LayoutError>(
      message("map [Add0]: input 1 (%{}) is NCHW in a buffer, but the map kernel needs NC[p=4]HW",
              constant),
      [&] { kernels::verify_requirements(graph, target); }));

  // Nor does it help to change the type and leave the data.
  graph.values[constant].type.layout = ir::layout_of("NC[p=4]HW", "NCHW");
  EXPECT_TRUE(fails_with<LayoutError>("is NC[p=4]HW in a buffer, but this constant's data is NCHW",
                                      [&] { ir::verify_formats(graph, {}); }));
  EXPECT_EQ(dispatched(m.optimized(target)).size(), 1);
}

class BrokenFormat : public testing::Test {
 protected:
  testing::AssertionResult is_refused(std::string_view reason) const {
    return fails_with<LayoutError>(reason, [&] {
      ir::verify(graph);
      ir::verify_formats(graph, sublist(declared, 0, 1));
      kernels::verify_requirements(graph, target);
    });
  }

  Target target = nvidia_like();
  ir::Graph graph = two_convolutions(1, 8).optimized(target, textures);
  std::vector<ir::Type> declared = ir::types_of(graph);
  ir::Type& hidden = graph.values[dispatched(graph)[0].stores[0].value].type;
};

TEST_F(BrokenFormat, HasNamesThatDoNotFit) {
  hidden.axis_names = "NCW";
  EXPECT_TRUE(is_refused("has rank 4 but the axes NCW"));
  hidden.axis_names = "NCWW";
  EXPECT_TRUE(is_refused("repeats an axis in NCWW"));
}

TEST_F(BrokenFormat, IsATextureWithoutWholeTexels) {
  hidden.layout = ir::layout_of("NHWC[a=2]", "NCHW");
  EXPECT_TRUE(is_refused("in a texture2d, which is not aligned to texels of 4"));
}

TEST_F(BrokenFormat, IsATextureThatItsKernelCannotWrite) {
  hidden.layout = ir::layout_of("NCHW[p=4]", "NCHW");
  EXPECT_TRUE(is_refused("is NCHW[p=4] in a texture2d, but the coopmat kernel needs a buffer"));
}

TEST_F(BrokenFormat, MovesTheCallersInput) {
  graph.values[graph.inputs[0]].type.layout = ir::layout_of("NHWC", "NCHW");
  EXPECT_TRUE(is_refused("input 0 (%0) is NHWC in a buffer, but was declared NCHW in a buffer"));
}

}  // namespace
}  // namespace pumice::test
