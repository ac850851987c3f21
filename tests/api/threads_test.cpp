// Many threads on a Session, and many Sessions on a device. The preset `threads` runs these under
// ThreadSanitizer.
#include <gtest/gtest.h>
#include <pumice/pumice.h>

#include <atomic>
#include <filesystem>
#include <random>

#include "support/on_threads.h"

namespace pumice::test {
namespace {

Graph doubling() {
  Graph g;
  g.output("y", g.input("x", {DType::f32, {"n"}}) * g.constant(Array({1}, std::vector{2.0F})));
  return g;
}

Array filled(int64_t size, int value) {
  return {{size}, std::vector<float>(size, static_cast<float>(value))};
}

testing::AssertionResult is_filled(const Data& data, int64_t size, int value) {
  const auto* tensor = std::get_if<Tensor>(&data);
  const Array array = tensor != nullptr ? tensor->to_array() : std::get<Array>(data);
  return testing::AssertionResult(relative_error(array, filled(size, value)) == 0);
}

class Threads : public testing::TestWithParam<std::string> {
 protected:
  static Options options() { return {.device = GetParam()}; }
  static Tensor tensor(int64_t size, int value) {
    return Tensor(filled(size, value), {.device = GetParam()});
  }
};

TEST_P(Threads, ShareASessionAtChangingSizes) {
  Session session(doubling(), options());
  on_threads(8, [&](int thread) {
    for (int run = 0; run < 12; ++run) {
      const int64_t size = 3 + (run + thread) % 6;
      const int value = thread * 100 + run;
      const Data x = run % 3 == 0 ? Data(tensor(size, value)) : filled(size, value);
      const auto y =
          run % 2 == 0 ? session.run({{"x", x}}, {}) : session.run_async({{"x", x}}).wait();
      EXPECT_TRUE(is_filled(y.at(0), size, 2 * value));
    }
    if (GetParam() != "cpu") {
      EXPECT_EQ(session.explain().dispatches, 1);
    }
  });
}

TEST_P(Threads, MakeSessionsOnOneDeviceFromOneGraphAndOneCache) {
  const Graph graph = doubling();
  Options shared = options();
  shared.cache_dir = testing::TempDir() + "pumice" + std::to_string(std::random_device()());
  shared.keep_warm = 0.001;
  const Tensor x = tensor(3, 21);
  on_threads(4, [&](int /*thread*/) {
    for (int life = 0; life < 2; ++life)
      EXPECT_TRUE(is_filled(Session(graph, shared).run({{"x", x}}, {}).at(0), 3, 42));
  });
  std::filesystem::remove_all(shared.cache_dir);
}

TEST_P(Threads, KeepTheStateOfEachCloneApart) {
  Graph g;
  g.output("present", g.input("past", {DType::f32, {3}}) + g.input("x", {DType::f32, {3}}));
  const Session first(g, {.device = GetParam(), .state = {{"present", "past"}}});
  on_threads(4, [&](int thread) {
    Session own = first.clone();
    const Inputs inputs = {{"x", filled(3, thread)}};
    for (int run = 0; run < 9; ++run) own.run_async(inputs);
    EXPECT_TRUE(is_filled(own.run(inputs, {{"present"}}).at(0), 3, 10 * thread));
  });
}

TEST_P(Threads, AdvanceSharedStateOnceForEachRunThatIsNotCancelled) {
  Graph g;
  g.output("present", g.input("past", {DType::f32, {3}}) + 1.0F);
  Session session(g, {.device = GetParam(), .state = {{"present", "past"}}});
  std::atomic<int> done = 0;
  on_threads(4, [&](int /*thread*/) {
    for (int run = 0; run < 20; ++run) {
      Pending pending = session.run_async({});
      if (run % 2 == 0) session.run(Inputs(), {});
      done += (run % 2 == 0 ? 1 : 0) + (pending.cancel() ? 0 : 1);
    }
  });
  EXPECT_TRUE(is_filled(session.run({}, {{"present"}}).at(0), 3, done + 1));
}

TEST_P(Threads, NeverSeeATensorHalfWritten) {
  Session session(doubling(), options());
  Tensor shared = tensor(4096, 0);
  on_threads(4, [&](int thread) {
    for (int run = 0; run < 10; ++run) {
      if (thread == 0) shared.assign(filled(4096, run));
      if (thread == 1) session.run_async({{"x", filled(4096, run)}}, {.into = {{"y", shared}}});
      const Array seen = shared.to_array();
      EXPECT_TRUE(is_filled(seen, 4096, static_cast<int>(seen.values<float>()[0])));
    }
  });
}

TEST_P(Threads, KeepTheirTurnsAtATensorThatIsReallocated) {
  Session session(doubling(), options());
  Tensor shared = tensor(4096, 0);
  on_threads(4, [&](int thread) {
    for (int run = 1; run <= 20; ++run) {
      if (thread == 0) shared.reallocate({4096});
      if (thread == 1) session.run_async({{"x", filled(4096, run)}}, {.into = {{"y", shared}}});
      const Array seen = shared.to_array();
      EXPECT_TRUE(is_filled(seen, 4096, static_cast<int>(seen.values<float>()[0])));
    }
  });
}

TEST_P(Threads, TakeAViewOfOldMemoryIntoItsReallocatedTensor) {
  Tensor renewed = tensor(3, 21);
  const Tensor old = renewed.view({3});
  renewed.reallocate({3});
  Session(doubling(), options()).run({{"x", old}}, {.into = {{"y", renewed}}});
  EXPECT_TRUE(is_filled(renewed, 3, 42));
}

INSTANTIATE_TEST_SUITE_P(Devices, Threads, testing::Values("", "cpu"));

}  // namespace
}  // namespace pumice::test
