#include "runtime/memory_plan.h"

#include <algorithm>
#include <map>
#include <numeric>

#include "base/integers.h"
#include "base/lists.h"

namespace pumice::runtime {
namespace {

/// Kernels read whole 16-byte vectors.
constexpr int64_t granule = 16;

int64_t peak_bytes(std::span<const Request> requests) {
  std::map<int, int64_t> change;
  for (const Request& request : requests) {
    change[request.first] += request.bytes;
    change[request.last + 1] -= request.bytes;
  }
  int64_t alive = 0;
  int64_t peak = 0;
  for (const auto& [level, bytes] : change) peak = std::max(peak, alive += bytes);
  return peak;
}

/// The lowest place for `bytes` that avoids `taken`, which is sorted.
MemoryPlan::Place first_fit(int64_t bytes, const std::vector<MemoryPlan::Place>& taken,
                            const Limits& limits) {
  MemoryPlan::Place place = {0, 0, bytes};
  for (const MemoryPlan::Place& other : taken) {
    if (other.block < place.block) continue;
    if (other.block > place.block || place.offset + bytes <= other.offset) break;
    place.offset =
        std::max(place.offset, round_up(other.offset + other.bytes, limits.buffer_alignment));
    if (place.offset + bytes > limits.allocation_bytes) place = {place.block + 1, 0, bytes};
  }
  return place;
}

/// Finds a place for request `i` that avoids `taken`, and grows the plan to hold it.
void place(MemoryPlan& plan, size_t i, int64_t bytes, const std::vector<MemoryPlan::Place>& taken,
           const Limits& limits) {
  require<OutOfMemoryError>(
      bytes <= limits.allocation_bytes - granule,
      "a tensor of {} bytes is too large: the device's memory holds at most {} in one piece", bytes,
      limits.allocation_bytes);
  const MemoryPlan::Place found = plan.places[i] =
      first_fit(round_up(std::max<int64_t>(bytes, 1), granule), taken, limits);
  plan.block_bytes.resize(std::max(plan.block_bytes.size(), found.block + 1));
  plan.block_bytes[found.block] =
      std::max(plan.block_bytes[found.block], found.offset + found.bytes);
  require<OutOfMemoryError>(plan.total_bytes() <= limits.memory_bytes,
                            "the model needs more than the device's {} bytes of memory",
                            limits.memory_bytes);
}

}  // namespace

int64_t MemoryPlan::total_bytes() const {
  return std::accumulate(block_bytes.begin(), block_bytes.end(), int64_t{0});
}

MemoryPlan plan_memory(std::span<const Request> requests, const Limits& limits) {
  MemoryPlan plan = {std::vector<MemoryPlan::Place>(requests.size())};
  // The largest first, each as low as it fits beside those that are alive with it.
  std::vector<int> order = sequence(0, static_cast<int>(requests.size()));
  std::ranges::stable_sort(order, std::greater(), [&](int i) { return requests[i].bytes; });
  std::vector<std::vector<int>> alive_at;
  for (const int i : order) {
    const auto [bytes, first, last] = requests[i];
    alive_at.resize(std::max<size_t>(alive_at.size(), last + 1));
    std::vector<MemoryPlan::Place> taken;
    for (int level = first; level <= last; ++level) {
      for (const int other : alive_at[level]) {
        if (level == std::max(first, requests[other].first)) taken.push_back(plan.places[other]);
      }
      alive_at[level].push_back(i);
    }
    std::ranges::sort(taken, {},
                      [](const MemoryPlan::Place& p) { return std::pair(p.block, p.offset); });
    place(plan, i, bytes, taken, limits);
  }
  plan.live_bytes = peak_bytes(requests);
  return plan;
}

MemoryPlan plan_in_order(std::span<const int64_t> bytes, const Limits& limits) {
  MemoryPlan plan = {std::vector<MemoryPlan::Place>(bytes.size())};
  for (size_t i = 0; i < bytes.size(); ++i) {
    std::vector<MemoryPlan::Place> taken;
    for (const int64_t used : plan.block_bytes) taken.push_back({taken.size(), 0, used});
    place(plan, i, bytes[i], taken, limits);
    plan.live_bytes += bytes[i];
  }
  return plan;
}

Arena::Arena(device::Device& device, MemoryPlan plan, device::MemoryKind kind)
    : plan_(std::move(plan)), blocks_(map_each(plan_.block_bytes, [&](int64_t bytes) {
        return device.allocate(bytes, kind);
      })) {}

device::Span Arena::operator[](size_t request) const {
  const auto [block, offset, bytes] = plan_.places[request];
  return {blocks_[block].get(), offset, bytes};
}

}  // namespace pumice::runtime
