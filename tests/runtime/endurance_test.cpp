// Very many runs of one Session, with changing shapes, from eight threads.
#include <gtest/gtest.h>

#ifdef __GLIBC__
#include <malloc.h>
#endif

#include <atomic>
#include <cstring>
#include <random>

#include "base/text.h"
#include "support/faulty_driver.h"
#include "support/model.h"
#include "support/on_threads.h"
#include "support/slow.h"

namespace pumice::test {
namespace {

constexpr int threads = 8;
constexpr int rounds = 10;
constexpr int64_t most_rows = 32;

/// Those in use. Zero where the C library does not say.
int64_t host_bytes() {
#ifdef __GLIBC__
  return static_cast<int64_t>(mallinfo2().uordblks + mallinfo2().hblkhd);
#else
  return 0;
#endif
}

struct Case {
  Feeds feeds;
  Array first_result;
};

/// Two inputs of each size, whose results are checked against the reference.
std::vector<Case> first_runs(const Graph& graph, Session& session) {
  Session reference(graph, {.device = "cpu"});
  Random random(1);
  std::vector<Case> cases;
  for (int64_t i = 0; i < 2 * most_rows; ++i) {
    const Feeds feeds = {{"x0", random_array(random, {1 + i / 2, 6})}};
    cases.push_back({feeds, session.run(feeds).at(0)});
    EXPECT_LT(relative_error(cases.back().first_result, reference.run(feeds).at(0)), 1e-6);
  }
  return cases;
}

/// How many of them differ from the first in any bit.
int64_t run_at_random(Session& session, const std::vector<Case>& cases, int runs, int seed) {
  std::atomic<int64_t> different = 0;
  on_threads(threads, [&](int thread) {
    std::minstd_rand random(1 + seed * threads + thread);
    for (int run = 0; run < runs / threads; ++run) {
      const auto& [feeds, expected] = cases[random() % cases.size()];
      const Array y = session.run(feeds).at(0);
      if (y.shape() != expected.shape() || std::memcmp(y.data(), expected.data(), y.nbytes()) != 0)
        ++different;
    }
  });
  return different;
}

TEST(Endurance, ResultsAreTheSameBitsAndMemoryStaysFlat) {
  if (!is_slow_tier()) GTEST_SKIP() << "in the slow tier";
  FaultyDriver driver(FaultyDriver::Kind::full, false);
  const Graph graph = dense_layer(Sym::size("rows", {3, 4}), 6, 5).graph();
  Session session(graph, {.device = driver.open()});
  const std::vector<Case> cases = first_runs(graph, session);
  const auto objects = FaultyDriver::live_objects();
  const int64_t allocations = FaultyDriver::calls()["CreateBuffer"];
  std::vector<int64_t> bytes(rounds);
  for (int round = 0; round < rounds; ++round) {
    EXPECT_EQ(run_at_random(session, cases, 100'000 / rounds, round), 0);
    bytes[round] = host_bytes();
  }
  EXPECT_EQ(FaultyDriver::live_objects(), objects);
  EXPECT_EQ(FaultyDriver::calls()["CreateBuffer"], allocations);
  // The smallest block leaked by each run would be 2.9 MB.
  EXPECT_LT(bytes.back() - bytes.front(), 100'000);
  RecordProperty("host_bytes", message("{}", bytes));
}

}  // namespace
}  // namespace pumice::test
