// Sharing memory safely: where tensors are placed, and where barriers go.
#include <gtest/gtest.h>

#include <algorithm>

#include "base/error.h"
#include "device/hazards.h"
#include "runtime/memory_plan.h"
#include "support/errors.h"
#include "support/random.h"

namespace pumice::test {
namespace {

using device::Argument;
using device::Command;
using device::Span;
using runtime::MemoryPlan;
using runtime::Request;

std::vector<Request> random_requests(Random& random) {
  std::vector<Request> requests(random.between(1, 40));
  for (Request& request : requests) {
    request.bytes = random.one_in(3) ? random.between(0, 40) : random.between(1, 3000);
    request.first = static_cast<int>(random.between(0, 10));
    request.last = request.first + static_cast<int>(random.between(0, 4));
  }
  return requests;
}

void expect_within_its_block(const MemoryPlan& plan, size_t i, int64_t bytes,
                             const Limits& limits) {
  const MemoryPlan::Place& place = plan.places[i];
  EXPECT_GE(place.bytes, std::max<int64_t>(bytes, 1));
  EXPECT_EQ(place.bytes % 16, 0);
  EXPECT_EQ(place.offset % limits.buffer_alignment, 0);
  EXPECT_LE(place.offset + place.bytes, plan.block_bytes.at(place.block));
  EXPECT_LE(plan.block_bytes.at(place.block), limits.allocation_bytes);
}

bool overlap(const MemoryPlan::Place& a, const MemoryPlan::Place& b) {
  return a.block == b.block && a.offset < b.offset + b.bytes && b.offset < a.offset + a.bytes;
}

TEST(MemoryPlan, TensorsThatAreAliveTogetherNeverOverlap) {
  Random random(1);
  for (int round = 0; round < 300; ++round) {
    const Limits limits = {.allocation_bytes = round % 2 == 0 ? 4096 : 1 << 20,
                           .buffer_alignment = 64};
    const std::vector<Request> requests = random_requests(random);
    const MemoryPlan plan = plan_memory(requests, limits);
    EXPECT_LE(plan.live_bytes, plan.total_bytes());
    for (size_t i = 0; i < requests.size(); ++i) {
      expect_within_its_block(plan, i, requests[i].bytes, limits);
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
  std::vector<int64_t> bytes(100);
  for (int64_t& size : bytes) size = random.between(0, 2000);
  const MemoryPlan plan = runtime::plan_in_order(bytes, limits);
  for (size_t i = 0; i < bytes.size(); ++i) {
    expect_within_its_block(plan, i, bytes[i], limits);
    for (size_t j = 0; j < i; ++j) ASSERT_FALSE(overlap(plan.places[i], plan.places[j]));
  }
}

TEST(MemoryPlan, AChainNeedsRoomForTwo) {
  const std::vector<Request> chain = {{1024, 0, 1}, {1024, 1, 2}, {1024, 2, 3}, {1024, 3, 4}};
  const MemoryPlan plan = plan_memory(chain, {});
  EXPECT_EQ(plan.total_bytes(), 2048);
  EXPECT_EQ(plan.live_bytes, 2048);
}

TEST(MemoryPlan, RefusesWhatTheDeviceCannotHold) {
  const auto plan = [](const std::vector<Request>& requests) {
    return plan_memory(requests, {.allocation_bytes = 4096, .memory_bytes = 8192});
  };
  EXPECT_TRUE(fails_with<OutOfMemoryError>("5000 bytes", [&] { plan({{5000, 0, 0}}); }));
  EXPECT_TRUE(fails_with<OutOfMemoryError>("8192 bytes", [&] {
    plan({{3000, 0, 0}, {3000, 0, 0}, {3000, 0, 0}});
  }));
}

struct PretendBuffer : device::Buffer {
  std::byte* host() const override { return nullptr; }
};

bool conflict(const Argument& a, const Argument& b) {
  return (a.is_written || b.is_written) && a.span.buffer == b.span.buffer &&
         a.span.offset < b.span.offset + b.span.size && b.span.offset < a.span.offset + a.span.size;
}

/// By comparing every pair of accesses.
std::vector<bool> plain_barriers(const std::vector<Command>& commands) {
  std::vector<bool> barriers;
  std::vector<Argument> pending;
  for (const Command& command : commands) {
    const std::vector<Argument> accesses = accesses_of(command);
    barriers.push_back(std::ranges::find_first_of(accesses, pending, conflict) != accesses.end());
    if (barriers.back()) pending.clear();
    pending.insert(pending.end(), accesses.begin(), accesses.end());
  }
  return barriers;
}

TEST(Hazards, ABarrierComesExactlyWhereAccessesConflict) {
  const std::array<PretendBuffer, 2> buffers;
  Random random(3);
  const auto span = [&] {
    return Span{&buffers.at(random.between(0, 1)), random.between(0, 100), random.between(1, 12)};
  };
  std::vector<Command> commands;
  while (commands.size() < 5000) {
    commands.emplace_back(device::Dispatch{nullptr, {{span(), false}, {span(), random.one_in(3)}}});
  }
  EXPECT_EQ(find_barriers(commands), plain_barriers(commands));
}

TEST(Hazards, ACopyReadsItsSourceAndWritesItsDestination) {
  const PretendBuffer buffer;
  const auto copy = [&](int64_t from, int64_t to) {
    return device::Copy{{&buffer, from * 16, 16}, {&buffer, to * 16, 16}};
  };
  const std::vector<Command> commands = {copy(0, 1), copy(0, 2), copy(2, 3), copy(0, 2),
                                         copy(4, 2)};
  EXPECT_EQ(find_barriers(commands), (std::vector{false, false, true, true, true}));
}

}  // namespace
}  // namespace pumice::test
