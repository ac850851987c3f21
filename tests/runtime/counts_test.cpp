// What runs ask of the device, counted on their way to a real one.
#include <gtest/gtest.h>

#include <atomic>
#include <filesystem>
#include <numeric>
#include <random>
#include <thread>

#include "api/devices.h"
#include "pumice/pumice.h"
#include "support/model.h"

namespace pumice::test {
namespace {

struct Counts {
  std::atomic<int64_t> allocations = 0;
  std::atomic<int64_t> recordings = 0;
  std::atomic<int64_t> submits = 0;
  std::atomic<int64_t> copied_bytes = 0;
};

class CountedRecording final : public device::Recording {
 public:
  CountedRecording(std::unique_ptr<Recording> real, int64_t copied_bytes, Counts& counts)
      : real_(std::move(real)), copied_bytes_(copied_bytes), counts_(counts) {}

  void run(device::Waiting waiting) override {
    real_->run(waiting);
    counts_.copied_bytes += copied_bytes_;
    ++counts_.submits;
  }
  std::vector<double> times() const override { return real_->times(); }
  int64_t barriers() const override { return real_->barriers(); }

 private:
  std::unique_ptr<Recording> real_;
  int64_t copied_bytes_;
  Counts& counts_;
};

class CountedDevice final : public device::Device {
 public:
  explicit CountedDevice(Counts& counts) : counts_(counts) {}

  const Target& target() const override { return real_->target(); }
  std::unique_ptr<device::Buffer> allocate(int64_t bytes, device::MemoryKind kind,
                                           const device::Needs& images) override {
    ++counts_.allocations;
    return real_->allocate(bytes, kind, images);
  }
  std::unique_ptr<device::Image> create_image(const device::ImageType& type) override {
    ++counts_.allocations;
    return real_->create_image(type);
  }
  std::unique_ptr<device::Pipeline> compile(const kir::Kernel& kernel, const Features& features,
                                            const device::DiskCache& cache) override {
    return real_->compile(kernel, features, cache);
  }
  std::unique_ptr<device::Recording> record(std::span<const device::Command> commands,
                                            device::Timing timing) override {
    ++counts_.recordings;
    int64_t bytes = 0;
    for (const device::Command& command : commands) {
      if (const auto* copy = std::get_if<device::Copy>(&command)) bytes += copy->from.size;
    }
    return std::make_unique<CountedRecording>(real_->record(commands, timing), bytes, counts_);
  }

 private:
  std::shared_ptr<Device> real_ = runtime::open_device("", validation_is_forced(), "").device;
  Counts& counts_;
};

class Counted : public testing::Test {
 protected:
  void SetUp() override { id = runtime::add_device(std::make_shared<CountedDevice>(counts), {}); }
  void TearDown() override { runtime::remove_device(id); }

  /// Repeats `run` until it has settled, and then counts so many more.
  void count(int64_t runs, const std::function<void()>& run) {
    for (int i = 0; i < 3; ++i) run();
    counts.allocations = counts.recordings = counts.submits = counts.copied_bytes = 0;
    for (int64_t i = 0; i < runs; ++i) run();
    EXPECT_EQ(counts.allocations, 0);
    EXPECT_EQ(counts.recordings, 0);
  }

  Counts counts;
  std::string id;
};

Graph two_products() {
  Graph g;
  const Value w = g.constant(Array(DType::f32, {32, 32}));
  const Value first = matmul(g.input("x", {DType::f32, {32, 32}}), w);
  g.output("y", matmul(relu(first), w));
  g.output("first", first);
  return g;
}

TEST_F(Counted, ARepeatedRunIsOneSubmitAndCopiesOnlyWhatIsAskedFor) {
  for (const StoragePolicy storage : {StoragePolicy::buffer, StoragePolicy::texture}) {
    Session session(two_products(), {.device = id, .storage = storage});
    const Tensor x(DType::f32, {32, 32}, {.device = id});
    const Tensor y(DType::f32, {32, 32}, {.device = id});
    count(2, [&] { session.run({{"x", Array(DType::f32, {32, 32})}}, {{"y"}}); });
    EXPECT_EQ(counts.submits, 2);
    const int64_t one_output = counts.copied_bytes;
    count(2, [&] { session.run({{"x", Array(DType::f32, {32, 32})}}); });
    EXPECT_EQ(counts.copied_bytes, one_output + 2 * static_cast<int64_t>(y.nbytes()));

    std::vector<Data> kept;
    count(4, [&] { kept = session.run_async({{"x", x}}, {.into = {{"y", y}}}).wait(); });
    EXPECT_EQ(counts.submits, 4);
    EXPECT_EQ(counts.copied_bytes, 0);
  }
}

TEST_F(Counted, LargeValuesStayOnTheDeviceBetweenSegments) {
  Graph g;
  const Value large = exp(g.input("x", {DType::f32, {4096}}));
  const Value places = g.op("NonZero", {g.input("chosen", {DType::f32, {8}})});
  g.output("y", g.op("Gather", {large, places}));
  Session session(g, {.device = id});
  const Inputs inputs = {{"x", Tensor(DType::f32, {4096}, {.device = id})},
                         {"chosen", Array({8}, std::vector<float>{1, 0, 1, 1, 0, 0, 0, 1})}};
  count(1, [&] { session.run(inputs, {}); });
  EXPECT_EQ(counts.submits, 2);
  EXPECT_LT(counts.copied_bytes, 4096);
}

TEST_F(Counted, StateGrowsWithNoCopyAndNoNewRecording) {
  Graph g;
  const Value past = g.input("past", {DType::f32, {"length", 64}});
  const Value present = concat({past, g.input("x", {DType::f32, {1, 64}})}, 0);
  g.output("present", present);
  g.output("sum", reduce_sum(present));
  Session session(g, {.device = id, .state = {{"present", "past"}}});
  const Array ones({1, 64}, std::vector<float>(64, 1));
  float sum = 0;
  count(97, [&] { sum = session.run({{"x", ones}})[0].values<float>()[0]; });
  EXPECT_EQ(sum, 6400);
  EXPECT_EQ(counts.submits, 97);
  EXPECT_LT(counts.copied_bytes, 97 * 1024);
}

/// One kernel, whose work grows with the device: y[i, j] = max over k of a[i] + b[j, k].
TEST_F(Counted, ALongKernelIsSeveralSubmitsWithTheSameResult) {
  const Target target = runtime::open_device(id, false, "").target;
  if (!target.is_software) GTEST_SKIP() << "a GPU's submits are too large for a quick test";
  const int64_t rows = 128 * target.compute_units;
  constexpr int64_t side = 512;
  Graph g;
  const Value sums =
      g.input("a", {DType::f32, {rows, 1, 1}}) + g.input("b", {DType::f32, {side, side}});
  g.output("y", reduce_max(sums, {2}, false));
  std::vector<float> counting(side * side);
  std::iota(counting.begin(), counting.end(), 0.0F);
  const Inputs inputs = {
      {"a", Array({rows, 1, 1}, std::vector(counting.begin(), counting.begin() + rows))},
      {"b", Array({side, side}, counting)}};
  std::vector<float> expected;
  for (int64_t i = 0; i < rows * side; ++i)
    expected.push_back(counting[i / side] + counting[i % side * side + side - 1]);

  Session session(g, {.device = id});
  for (const Storage storage : {Storage::buffer, Storage::texture2d}) {
    const Tensor y(DType::f32, {rows, side}, {.storage = storage, .device = id});
    session.run(inputs, {.into = {{"y", y}}});
    EXPECT_EQ(relative_error(y.to_array(), Array({rows, side}, expected)), 0);
  }
  counts.submits = 0;
  session.run(inputs, {});
  EXPECT_EQ(counts.submits, 2);
  EXPECT_EQ(std::ssize(session.profile(1)), session.explain().dispatches);
}

TEST_F(Counted, TunedResultsAreRightAndAreMeasuredOnce) {
  const std::string folder = testing::TempDir() + "pumice" + std::to_string(std::random_device()());
  Random random(1);
  Graph g;
  g.output("y", matmul(g.input("x", {DType::f32, {32, 32}}),
                       g.constant(random_array(random, {32, 32}))));
  const Feeds feeds = {{"x", random_array(random, {32, 32})}};
  const Array expected = Session(g, {.device = "cpu"}).run(feeds)[0];
  for (const bool is_first : {true, false}) {
    Session session(g, {.device = id, .tune = true, .cache_dir = folder});
    counts.submits = 0;
    EXPECT_LT(relative_error(session.run(feeds)[0], expected), 1e-6);
    EXPECT_EQ(counts.submits > 1, is_first);
  }
  std::filesystem::remove_all(folder);
}

TEST_F(Counted, KeepWarmWorksAfterARunAndNotBefore) {
  Session session(two_products(), {.device = id, .keep_warm = 600});
  counts.submits = 0;
  session.explain();
  EXPECT_EQ(counts.submits, 0);
  session.run({{"x", Array(DType::f32, {32, 32})}});
  for (int tries = 0; tries < 60'000 && counts.submits < 4; ++tries)
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  EXPECT_GE(counts.submits, 4);
}

}  // namespace
}  // namespace pumice::test
