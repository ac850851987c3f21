// Tiles and teams that only a large GPU would choose, run on whatever device there is.
#include <gtest/gtest.h>

#include <algorithm>
#include <cstring>
#include <functional>

#include "base/error.h"
#include "base/integers.h"
#include "base/lists.h"
#include "kernels/generate.h"
#include "reference/evaluate.h"
#include "runtime/devices.h"
#include "runtime/dispatch.h"
#include "support/model.h"

namespace pumice::test {
namespace {

using kernels::Family;
using kernels::Tile;
using Wanted = std::function<bool(const Tile&)>;

/// Runs a graph of kernels with a buffer for each value. The buffers start out full of NaN, so
/// reading what nothing wrote spoils the result.
class Bench {
 public:
  Bench(const runtime::OpenDevice& opened, const ir::Graph& graph)
      : opened_(opened), graph_(graph) {}

  void set(ir::ValueId id, const Array& array) { spans_[id] = upload(array, bytes_of(id)); }
  void set_sizes(const std::vector<int32_t>& sizes) {
    sizes_ = upload(Array({std::ssize(sizes)}, sizes), round_up(std::ssize(sizes) * 4 + 1, 16));
  }

  void dispatch(const ir::Node& node, const kir::Kernel& kernel) {
    for (const ir::ValueId id : concatenated(node.inputs(), node.outputs())) {
      if (!spans_.contains(id)) set(id, graph_.values[id].data);
    }
    pipelines_.push_back(opened_.device->compile(kernel, opened_.target.features));
    const runtime::Bindings bindings = {[&](ir::ValueId id) { return spans_.at(id); }, sizes_};
    commands_.emplace_back(runtime::make_dispatch(graph_, node, *pipelines_.back(), bindings));
  }

  Array run(ir::ValueId output, const Sizes& sizes) {
    const device::Span result = allocate(bytes_of(output), device::MemoryKind::download);
    commands_.emplace_back(device::Copy{spans_.at(output), result});
    opened_.device->record(commands_)->run();
    const ir::Type& type = graph_.values[output].type;
    Array array(type.dtype, ir::evaluate_shape(type.shape, sizes));
    std::memcpy(array.mutable_data(), result.host(), array.nbytes());
    return array;
  }

 private:
  int64_t bytes_of(ir::ValueId id) const {
    return round_up(graph_.values[id].capacity_bytes(), 16);
  }

  device::Span allocate(int64_t bytes, device::MemoryKind kind) {
    buffers_.push_back(opened_.device->allocate(bytes, kind));
    return {buffers_.back().get(), 0, bytes};
  }

  device::Span upload(const Array& array, int64_t bytes) {
    const device::Span from = allocate(bytes, device::MemoryKind::upload);
    const device::Span to = allocate(bytes, device::MemoryKind::device);
    std::memset(from.host(), 0xff, bytes);
    std::copy_n(array.data(), array.nbytes(), from.host());
    commands_.emplace_back(device::Copy{from, to});
    return to;
  }

  const runtime::OpenDevice& opened_;
  const ir::Graph& graph_;
  std::vector<std::unique_ptr<device::Buffer>> buffers_;
  std::vector<std::unique_ptr<device::Pipeline>> pipelines_;
  std::map<ir::ValueId, device::Span> spans_;
  device::Span sizes_;
  std::vector<device::Command> commands_;
};

/// The smallest of the wanted tiles, since a software driver is slow to compile a large one.
Tile smallest(std::vector<Tile> tiles, const Wanted& wanted) {
  std::erase_if(tiles, std::not_fn(wanted));
  invariant(!tiles.empty(), "no candidate tile is of the wanted kind");
  return std::ranges::min(tiles, {}, [](const Tile& tile) {
    return std::tuple(tile.units_m * tile.units_n, tile.workers(), tile.unroll, tile.ahead,
                      tile.drains);
  });
}

/// Runs a model whose kernels of `family` take a wanted tile, if they are tiled.
void expect_reference_result(const runtime::OpenDevice& opened, Family family, TestModel model,
                             const Wanted& wanted, double tolerance) {
  const std::vector<Array> inputs = model.example_inputs();
  const bool fp16 = family != Family::fma && family != Family::dot && family != Family::reduce;
  const ir::Graph graph = model.optimized(opened.target, {.fp16 = fp16});
  Bench bench(opened, graph);
  for (size_t i = 0; i < inputs.size(); ++i) bench.set(graph.inputs[i], inputs[i]);
  bench.set_sizes(map_each(model.variables(), [&](const Sym& size) {
    return static_cast<int32_t>(evaluate(size, model.sizes()));
  }));
  std::string schedule;
  for (const ir::Node& node : graph.nodes) {
    const kernels::Task task = {graph, node, opened.target, model.variables()};
    const std::vector<Tile> tiles = candidate_tiles(task);
    const auto made = tiles.empty() ? generate(task) : generate(task, smallest(tiles, wanted));
    if (made.family == family) schedule = made.schedule;
    bench.dispatch(node, made.kernel);
  }
  ASSERT_NE(schedule, "") << "no kernel is of this family";
  const Array expected = reference::evaluate(model.lowered(), inputs, model.sizes())[0];
  EXPECT_LT(relative_error(bench.run(graph.outputs[0], model.sizes()), expected), tolerance)
      << schedule;
}

struct Variant {
  std::string name;
  Family family;
  /// The features to hide so that the device uses this family.
  std::string hidden;
};

class Tiles : public testing::TestWithParam<Variant> {
 protected:
  void SetUp() override {
    opened = runtime::open_device("", true, GetParam().hidden);
    const auto& matrix = opened.target.matrix;
    if (family != Family::fma && (!matrix || (family != Family::staged && !matrix->lanes))) {
      GTEST_SKIP() << opened.target.name << " lacks these cooperative matrices";
    }
  }

  /// The models' numbers are so short that fp16 operands lose nothing, unless they are computed.
  void check(const TestModel& model, const Wanted& wanted, double tolerance = 1e-6) const {
    expect_reference_result(opened, family, model, wanted, tolerance);
  }

  Family family = GetParam().family;
  runtime::OpenDevice opened;
};

TEST_P(Tiles, RaggedEdges) {
  check(dense_layer(19, 21, 13), [](const Tile& t) { return t.slices == 1; });
}

TEST_P(Tiles, SeveralUnitsPerWorker) {
  const int64_t least = family == Family::fma ? 8 : 2;
  check(dense_layer(37, 40, 35),
        [&](const Tile& tile) { return tile.units_m >= least && tile.units_n >= 2; });
}

TEST_P(Tiles, SeveralWorkersEachWay) {
  check(dense_layer(Sym::size("rows", {33, 64}), 24, 41),
        [](const Tile& t) { return t.workers_m > 1 && t.workers_n > 1; });
}

/// The staged kernel never slices K.
class SlicedTiles : public Tiles {};

Wanted sliced(int64_t slices) {
  return [=](const Tile& tile) { return tile.slices >= slices; };
}

TEST_P(SlicedTiles, ARaggedLastSlice) { check(dense_layer(17, 187, 9), sliced(3)); }

TEST_P(SlicedTiles, AmongSeveralWorkers) {
  check(dense_layer(35, 130, 37), [&](const Tile& tile) {
    return sliced(2)(tile) && tile.workers_m > 1 && tile.units_n > 1;
  });
}

TEST_P(SlicedTiles, Convolution) { check(residual_convolution(1, 32, 10, 3), sliced(2)); }

TEST_P(SlicedTiles, ConvolutionOfAwkwardChannels) {
  check(residual_convolution(Sym::size("batch", {2, 4}), 13, 6, 3), sliced(3));
}

TEST_P(SlicedTiles, BatchesOfADynamicDepth) {
  const Sym depth = Sym::size("depth", {65, 128});
  TestModel m;
  m.output(m.op("MatMul", {m.input({3, 10, depth}), m.input({3, depth, 9})}));
  check(m, sliced(4));
}

/// A step of fp16, for operands that a kernel computes and then rounds.
constexpr double half_tolerance = 0x1p-10;

class FragmentTiles : public Tiles {};

TEST_P(FragmentTiles, Unrolled) {
  check(dense_layer(9, 100, 11), [](const Tile& t) { return t.ahead > 2; });
}

TEST_P(FragmentTiles, LoopedWithOneStepAhead) {
  check(dense_layer(9, 403, 11), [](const Tile& t) { return t.ahead == 1 && t.unroll == 1; });
}

TEST_P(FragmentTiles, SlicedAndLoopedInPairsOfSteps) {
  check(dense_layer(5, 1381, 12), [](const Tile& t) { return t.slices == 2 && t.unroll == 2; });
}

TEST_P(FragmentTiles, DrainedThroughSharedMemory) {
  check(dense_layer(21, 40, 19), [](const Tile& t) { return t.slices == 1 && t.drains; });
}

TEST_P(FragmentTiles, SlicesShareTheStatisticsOfAFoldedNorm) {
  TestModel m;
  constexpr int64_t to_float = 1;
  const auto x = m.op("Cast", {m.input({11, 70}, DType::f16)}, {{"to", to_float}});
  const auto y = m.op("LayerNormalization", {x, m.weight({70}), m.weight({70})});
  m.output(m.op("MatMul", {y, m.weight({70, 9})}));
  ASSERT_EQ(dispatched(m.optimized(opened.target, {.fp16 = true})).size(), 1);
  check(m, sliced(2), half_tolerance);
}

TEST_P(FragmentTiles, SlicesTakeTurnsInSharedMemory) {
  const MatrixUnit& unit = opened.target.matrix.value();
  opened.target.limits.shared_bytes =
      8 * unit.m * unit.n * 4;  // too little for eight slices at once
  check(dense_layer(9, 500, 11), sliced(8));
}

TEST_P(FragmentTiles, SlicesOfTwoProducts) {
  TestModel m;
  const auto x = m.input({19, 130});
  m.output(m.op(
      "Sub", {m.op("MatMul", {x, m.weight({130, 21})}), m.op("MatMul", {x, m.weight({130, 21})})}));
  ASSERT_EQ(dispatched(m.optimized(opened.target, {.fp16 = true})).size(), 1);
  check(m, sliced(3));
}

/// The mean of each channel of a convolution in `groups`.
TestModel pooled_convolution(int64_t groups) {
  TestModel m;
  const auto y = m.op("Conv", {m.input({1, 40, 16, 18}), m.weight({40, 40 / groups, 3, 3})},
                      {{"group", groups}});
  m.output(m.op("GlobalAveragePool", {m.op("Relu", {y})}));
  return m;
}

TEST_P(FragmentTiles, SlicesSumTheirBlocks) { check(pooled_convolution(1), sliced(2), 1e-5); }

TEST(DepthwiseTiles, SumTheirBlocksWithAndWithoutSlices) {
  const runtime::OpenDevice opened = runtime::open_device("", true, "");
  for (const int64_t slices : {1, 3}) {
    expect_reference_result(
        opened, Family::depthwise, pooled_convolution(40),
        [&](const Tile& t) { return t.slices == slices && (slices == 1 || t.units_m > 1); }, 1e-5);
  }
}

class AttentionTiles : public Tiles {};

TEST_P(AttentionTiles, SlicesOfTheKeysOfWhichTheLastIsEmpty) {
  check(attention(2, Sym::size("length", {65, 128}), 8), sliced(4), half_tolerance);
}

TEST_P(AttentionTiles, AFewQueriesWithTheirKeysLoadedAhead) {
  const Sym keys = Sym::size("keys", {290, 512});
  TestModel m;
  const std::string scores = m.op("MatMul", {m.input({2, 3, 16}), m.input({2, 16, keys})});
  m.output(m.op("MatMul", {m.op("Softmax", {scores}), m.input({2, keys, 28})}));
  check(
      m, [&](const Tile& t) { return t.ahead == 1 && t.units_n * opened.target.matrix->n < 28; },
      half_tolerance);
}

TEST_P(AttentionTiles, SeveralUnitsAndWorkers) {
  const auto wanted = [](const Tile& t) {
    return t.units_m > 1 && t.workers_m > 1 && t.slices > 1;
  };
  check(attention(1, 37, 12), wanted, half_tolerance);
}

/// `x` through codes of type `Code`.
template <class Code>
std::string quantized(TestModel& m, const std::string& x, Code zero_point) {
  const std::string scale = m.scalar(0x1p-6F);
  const std::string zero = m.constant(Array({}, std::vector{zero_point}));
  return m.op("DequantizeLinear", {m.op("QuantizeLinear", {x, scale, zero}), scale, zero});
}

TEST_P(FragmentTiles, ManyStepsOfCodesInFlight) {
  TestModel m;
  const auto codes =
      map_each(sequence(0, 1100 * 9), [](int i) { return static_cast<int8_t>(i * 37); });
  const std::string weights =
      m.op("DequantizeLinear", {m.constant(Array({1100, 9}, codes)), m.scalar(0x1p-6F),
                                m.constant(Array({}, std::vector<int8_t>{3}))});
  m.output(m.op("MatMul", {m.input({1, 1100}), weights}));
  check(m, [](const Tile& t) { return t.ahead == 0 && t.unroll == 8; });
}

void check_dots(const TestModel& model, const Wanted& wanted) {
  const runtime::OpenDevice opened = runtime::open_device("", true, "");
  if (!opened.target.features.integer_dot)
    GTEST_SKIP() << opened.target.name << " has no integer dot product";
  expect_reference_result(opened, Family::dot, model, wanted, 1e-6);
}

TEST(DotTiles, SlicesOfADynamicDepth) {
  const Sym depth = Sym::size("depth", {130, 256});
  TestModel m;
  m.output(m.op("MatMul", {quantized<uint8_t>(m, m.input({2, 10, depth}), 77),
                           quantized<int8_t>(m, m.input({2, depth, 9}), -5)}));
  check_dots(m, sliced(4));
}

TEST(DotTiles, SeveralUnitsOfAConvolution) {
  TestModel m;
  m.output(m.op("Conv",
                {quantized<int8_t>(m, m.input({1, 32, 6, 6}), 9),
                 quantized<uint8_t>(m, m.weight({19, 32, 3, 3}), 128)},
                {{"pads", Ints{1, 1, 1, 1}}}));
  check_dots(m, [](const Tile& t) { return t.units_m > 4 && t.slices > 1; });
}

/// With the teams and the unrolling of a large GPU, which a software driver would not get.
void check_reduction(const TestModel& model, const std::string& hidden = "") {
  runtime::OpenDevice opened = runtime::open_device("", true, hidden);
  opened.target.is_software = false;
  opened.target.compute_units = 132;
  expect_reference_result(opened, Family::reduce, model, nullptr, 1e-5);
}

TestModel softmax(const Syms& shape, int64_t axis) {
  TestModel m;
  m.output(m.op("Softmax", {m.input(shape)}, {{"axis", axis}}));
  return m;
}

TEST(ReduceKernel, RowsWithinASubgroup) { check_reduction(spelled_out_layer_norm(5, 24)); }

TEST(ReduceKernel, RowsAcrossSubgroups) {
  check_reduction(softmax({3, Sym::size("n", {257, 512})}, 1));
}

TEST(ReduceKernel, RowsWithoutSubgroups) { check_reduction(softmax({3, 77}, 1), "subgroups"); }

TEST(ReduceKernel, ColumnsSideBySide) { check_reduction(softmax({45, 6}, 0)); }

Variant fragment() { return {"fragment", Family::fragment, ""}; }
Variant staged() { return {"staged", Family::staged, "fragments"}; }
Variant fma() { return {"fma", Family::fma, "coopmat"}; }
std::string name_of(const testing::TestParamInfo<Variant>& test) { return test.param.name; }

INSTANTIATE_TEST_SUITE_P(All, Tiles, testing::Values(fragment(), staged(), fma()), name_of);
INSTANTIATE_TEST_SUITE_P(All, SlicedTiles, testing::Values(fragment(), fma()), name_of);
INSTANTIATE_TEST_SUITE_P(All, FragmentTiles, testing::Values(fragment()), name_of);
INSTANTIATE_TEST_SUITE_P(All, AttentionTiles,
                         testing::Values(Variant{"attention", Family::attention}), name_of);

}  // namespace
}  // namespace pumice::test
