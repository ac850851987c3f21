// Where tensors are placed.
#include <gtest/gtest.h>

#include <algorithm>
#include <array>

#include "base/error.h"
#include "runtime/memory_plan.h"
#include "support/errors.h"
#include "support/random.h"

namespace pumice::test {
namespace {

using runtime::MemoryPlan;
using runtime::Request;

std::vector<Request> random_requests(Random& random, int64_t count) {
  std::vector<Request> requests(count);
  for (Request& request : requests) {
    request.bytes = random.one_in(3) ? random.between(0, 40) : random.between(1, 3000);
    request.first = static_cast<int>(random.between(0, 10));
    request.last = request.first + static_cast<int>(random.between(0, 4));
    request.alignment = random.one_in(4) ? 512 : 1;
  }
  return requests;
}

void expect_within_its_block(const MemoryPlan& plan, size_t i, const Request& request,
                             const Limits& limits) {
  const MemoryPlan::Place& place = plan.places[i];
  EXPECT_GE(place.bytes, std::max<int64_t>(request.bytes, 1));
  EXPECT_EQ(place.offset % request.alignment, 0);
  EXPECT_EQ(place.bytes % 16, 0);
  EXPECT_EQ(place.offset % limits.buffer_alignment, 0);
  EXPECT_LE(place.offset + place.bytes, plan.block_bytes.at(place.block));
  EXPECT_TRUE(place.offset == 0 || place.offset + place.bytes <= limits.allocation_bytes);
}

bool overlap(const MemoryPlan::Place& a, const MemoryPlan::Place& b) {
  return a.block == b.block && a.offset < b.offset + b.bytes && b.offset < a.offset + a.bytes;
}

TEST(MemoryPlan, TensorsThatAreAliveTogetherNeverOverlap) {
  Random random(1);
  for (int round = 0; round < 300; ++round) {
    const Limits limits = {.allocation_bytes = std::array{1024, 4096, 1 << 20}.at(round % 3),
                           .buffer_alignment = 64};
    // The first two are crowded.
    const auto requests = random_requests(random, round < 2 ? 1200 : random.between(1, 40));
    const MemoryPlan plan = plan_memory(requests, limits);
    EXPECT_LE(plan.live_bytes, plan.total_bytes());
    for (size_t i = 0; i < requests.size(); ++i) {
      expect_within_its_block(plan, i, requests[i], limits);
      for (size_t j = 0; j < i; ++j) {
        const bool meet =
            requests[i].first <= requests[j].last && requests[j].first <= requests[i].last;
        ASSERT_FALSE(meet && overlap(plan.places[i], plan.places[j])) << "round " << round;
      }
    }
  }
}

TEST(MemoryPlan, TensorsPlacedInOrderNeverOverlap) {
  Random random(2);
  const Limits limits = {.allocation_bytes = 4096};
  std::vector<Request> requests(100);
  for (Request& request : requests) request.bytes = random.between(0, 2000);
  const MemoryPlan plan = runtime::plan_in_order(requests, limits);
  for (size_t i = 0; i < requests.size(); ++i) {
    expect_within_its_block(plan, i, requests[i], limits);
    for (size_t j = 0; j < i; ++j) ASSERT_FALSE(overlap(plan.places[i], plan.places[j]));
  }
}

TEST(MemoryPlan, AChainNeedsRoomForTwo) {
  const std::vector<Request> chain = {{1024, 0, 1}, {1024, 1, 2}, {1024, 2, 3}, {1024, 3, 4}};
  const MemoryPlan plan = plan_memory(chain, {});
  EXPECT_EQ(plan.total_bytes(), 2048);
  EXPECT_EQ(plan.live_bytes, 2048);
}

TEST(MemoryPlan, ACrowdStillTakesTurns) {
  std::vector<Request> requests;
  for (int level = 0; level < 50000; ++level) requests.push_back({1024, level, level + 9999});
  const MemoryPlan plan = plan_memory(requests, {});
  EXPECT_EQ(plan.total_bytes(), 10000 * 1024);
  EXPECT_EQ(plan.live_bytes, 10000 * 1024);
}

TEST(MemoryPlan, ReachesTheFloorWhereTheLargestFirstDoesNot) {
  // Both ends go to the bottom, and the two between them then stack up above.
  const std::vector<Request> chain = {{1024, 0, 1}, {768, 1, 2}, {768, 2, 3}, {1024, 3, 4}};
  EXPECT_EQ(plan_memory(chain, {}).total_bytes(), 1024 + 768);
}

TEST(MemoryPlan, RefusesWhatTheDeviceCannotHold) {
  const auto plan = [](const std::vector<Request>& requests) {
    return plan_memory(requests, {.allocation_bytes = 4096, .memory_bytes = 8192});
  };
  EXPECT_TRUE(fails_with<OutOfMemoryError>("9000 bytes", [&] { plan({{9000, 0, 0}}); }));
  EXPECT_TRUE(fails_with<OutOfMemoryError>("8192 bytes", [&] {
    plan({{3000, 0, 0}, {3000, 0, 0}, {3000, 0, 0}});
  }));
}

}  // namespace
}  // namespace pumice::test
