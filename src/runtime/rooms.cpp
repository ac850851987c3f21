#include "runtime/rooms.h"

#include <algorithm>
#include <bit>
#include <map>
#include <set>

#include "base/lists.h"

namespace pumice::runtime {

MemoryPlan plan_in_rooms(std::span<const Request> requests, const Limits& limits) {
  std::vector<int> order = sequence(0, static_cast<int>(requests.size()));
  std::ranges::stable_sort(order, {}, [&](int i) { return requests[i].first; });
  std::vector<Request> rooms;
  std::vector<size_t> room_of(requests.size());
  // For each class of sizes, its rooms by the last level at which they are taken.
  std::map<uint64_t, std::set<std::pair<int, size_t>>> classes;
  for (const int i : order) {
    const Request& request = requests[i];
    auto& taken = classes[std::bit_ceil(static_cast<uint64_t>(whole_granules(request.bytes)))];
    const bool has_vacancy = !taken.empty() && taken.begin()->first < request.first;
    room_of[i] = has_vacancy ? taken.extract(taken.begin()).value().second : rooms.size();
    Request& room = has_vacancy ? rooms[room_of[i]] : rooms.emplace_back(request);
    room.bytes = std::max(room.bytes, request.bytes);
    room.alignment = std::max(room.alignment, request.alignment);
    taken.emplace(request.last, room_of[i]);
  }

  MemoryPlan plan = plan_in_order(rooms, limits);
  plan.places = map_each(room_of, [&](size_t room) { return plan.places[room]; });
  for (size_t i = 0; i < requests.size(); ++i) {
    plan.places[i].bytes = whole_granules(requests[i].bytes);
  }
  return plan;
}

}  // namespace pumice::runtime
