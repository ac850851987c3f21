#include "runtime/memory_plan.h"

#include <algorithm>
#include <map>
#include <numeric>

#include "base/integers.h"
#include "base/lists.h"
#include "device/device.h"
#include "runtime/rooms.h"

namespace pumice::runtime {
namespace {

using device::granule;

/// Plans within this factor of the floor are not worth improving.
constexpr double close_enough = 1.02;
/// Requests placed, over all attempts at a better plan: some milliseconds' worth.
constexpr size_t search_budget = 20'000;
/// Requests alive at once. A close packing costs the square of this for each level.
constexpr int64_t max_closely_packed = 256;

/// The largest sum of `amount` over the requests that are alive at one level.
int64_t peak(std::span<const Request> requests, int64_t (*amount)(const Request&)) {
  std::map<int, int64_t> changes;
  for (const Request& request : requests) {
    changes[request.first] += amount(request);
    changes[request.last + 1] -= amount(request);
  }
  int64_t alive = 0;
  int64_t most = 0;
  for (const auto& [level, change] : changes) most = std::max(most, alive += change);
  return most;
}

int64_t peak_bytes(std::span<const Request> requests) {
  return peak(requests, [](const Request& request) { return request.bytes; });
}

/// The lowest place for `bytes` that avoids `taken`, which is sorted. Only at a block's start may
/// it reach past one allocation.
MemoryPlan::Place first_fit(int64_t bytes, int64_t alignment,
                            const std::vector<MemoryPlan::Place>& taken, const Limits& limits) {
  const int64_t piece_bytes = limits.piece_bytes();
  MemoryPlan::Place place = {0, 0, bytes};
  for (const MemoryPlan::Place& other : taken) {
    if (other.block < place.block) continue;
    if (other.block > place.block || place.offset + bytes <= other.offset) break;
    place.offset = std::max(place.offset, round_up(other.offset + other.bytes, alignment));
    if (place.offset + bytes > piece_bytes) place = {place.block + 1, 0, bytes};
  }
  return place;
}

/// Finds a place for request `i` that avoids `taken`, and grows the plan to hold it.
void place(MemoryPlan& plan, size_t i, const Request& request,
           const std::vector<MemoryPlan::Place>& taken, const Limits& limits) {
  const int64_t bytes = request.bytes;
  require<OutOfMemoryError>(bytes <= limits.memory_bytes,
                            "a tensor of {} bytes is too large for the device's {} bytes of memory",
                            bytes, limits.memory_bytes);
  const MemoryPlan::Place found = plan.places[i] = first_fit(
      whole_granules(bytes), std::max(request.alignment, limits.buffer_alignment), taken, limits);
  plan.block_bytes.resize(std::max(plan.block_bytes.size(), found.block + 1));
  plan.block_bytes[found.block] =
      std::max(plan.block_bytes[found.block], found.offset + found.bytes);
}

/// Each request in turn, as low as it fits beside those that are alive with it.
MemoryPlan pack(std::span<const Request> requests, const std::vector<int>& order,
                const Limits& limits) {
  MemoryPlan plan = {std::vector<MemoryPlan::Place>(requests.size())};
  std::vector<std::vector<int>> alive_at;
  for (const int i : order) {
    const Request& request = requests[i];
    alive_at.resize(std::max<size_t>(alive_at.size(), request.last + 1));
    std::vector<MemoryPlan::Place> taken;
    for (int level = request.first; level <= request.last; ++level) {
      for (const int other : alive_at[level]) {
        if (level == std::max(request.first, requests[other].first))
          taken.push_back(plan.places[other]);
      }
      alive_at[level].push_back(i);
    }
    std::ranges::sort(taken, {},
                      [](const MemoryPlan::Place& p) { return std::pair(p.block, p.offset); });
    place(plan, i, request, taken, limits);
  }
  return plan;
}

void require_room(const MemoryPlan& plan, const Limits& limits) {
  require<OutOfMemoryError>(plan.total_bytes() <= limits.memory_bytes,
                            "the model needs more than the device's {} bytes of memory",
                            limits.memory_bytes);
}

/// Tries several orders, for a plan near what is alive at once.
MemoryPlan pack_closely(std::span<const Request> requests, const Limits& limits) {
  std::vector<int> order = sequence(0, static_cast<int>(requests.size()));
  std::ranges::stable_sort(order, std::greater(), [&](int i) { return requests[i].bytes; });
  MemoryPlan best = pack(requests, order, limits);
  require_room(best, limits);
  const auto goal = static_cast<int64_t>(close_enough * static_cast<double>(peak_bytes(requests)));
  // The largest first is mostly enough. If not, those that stick out get to choose first.
  MemoryPlan last = best;
  const size_t attempts = std::min(4 * order.size(), search_budget / (order.size() + 1));
  for (size_t attempt = 0; attempt < attempts && best.total_bytes() > goal; ++attempt) {
    std::stable_partition(order.begin(), order.end(), [&](int i) {
      return last.places[i].block > 0 || last.places[i].offset + last.places[i].bytes > goal;
    });
    last = pack(requests, order, limits);
    if (last.total_bytes() < best.total_bytes()) best = last;
  }
  return best;
}

}  // namespace

int64_t whole_granules(int64_t bytes) { return round_up(std::max<int64_t>(bytes, 1), granule); }

int64_t MemoryPlan::total_bytes() const {
  return std::accumulate(block_bytes.begin(), block_bytes.end(), int64_t{0});
}

MemoryPlan plan_memory(std::span<const Request> requests, const Limits& limits) {
  const int64_t crowd = peak(requests, [](const Request&) { return int64_t{1}; });
  MemoryPlan plan =
      crowd > max_closely_packed ? plan_in_rooms(requests, limits) : pack_closely(requests, limits);
  plan.live_bytes = peak_bytes(requests);
  return plan;
}

MemoryPlan plan_in_order(std::span<const Request> requests, const Limits& limits) {
  MemoryPlan plan = {std::vector<MemoryPlan::Place>(requests.size())};
  for (size_t i = 0; i < requests.size(); ++i) {
    std::vector<MemoryPlan::Place> taken;
    for (const int64_t used : plan.block_bytes) taken.push_back({taken.size(), 0, used});
    place(plan, i, requests[i], taken, limits);
    require_room(plan, limits);
    plan.live_bytes += requests[i].bytes;
  }
  return plan;
}

}  // namespace pumice::runtime
