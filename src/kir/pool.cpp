#include "kir/pool.h"

#include <algorithm>
#include <map>

#include "base/integers.h"
#include "base/lists.h"
#include "kir/windows.h"

namespace pumice::kir {
namespace {

/// Even an empty input is read at 0.
int64_t bytes_in_pool(const Memory& input) {
  return round_up(std::max<int64_t>(input.most_bytes, 1), 16);
}

/// The numbers of the arguments to pool, in order.
std::vector<int> choose(const Kernel& kernel, int64_t limit, int64_t window_bytes) {
  const auto arguments =
      map_each(kernel.arguments(), [&](int place) { return kernel.memories[place]; });
  std::vector<int> inputs;
  int64_t bindings = 0;
  for (int i = 0; i < std::ssize(arguments); ++i) {
    if (arguments[i].is_image()) continue;
    bindings += window_count(arguments[i], window_bytes);
    if (arguments[i].kind == Memory::Kind::input) inputs.push_back(i);
  }
  std::ranges::stable_sort(inputs, {}, [&](int i) { return arguments[i].most_bytes; });
  std::vector<int> chosen;
  int64_t bytes = 0;
  for (const int i : inputs) {
    if (bindings + ceil_div(bytes, window_bytes) <= limit) break;
    chosen.push_back(i);
    bindings -= window_count(arguments[i], window_bytes);
    bytes += bytes_in_pool(arguments[i]);
  }
  std::ranges::sort(chosen);
  return chosen;
}

}  // namespace

void pool_inputs(Kernel& kernel, int64_t limit, int64_t window_bytes) {
  const std::vector<int> arguments = kernel.arguments();
  std::map<int, int64_t> offsets;
  int64_t bytes = 0;
  for (const int argument : choose(kernel, limit, window_bytes)) {
    const int64_t size = bytes_in_pool(kernel.memories[arguments[argument]]);
    kernel.pooled.push_back({argument, bytes, size});
    offsets.emplace(arguments[argument], bytes);
    bytes += size;
  }
  if (offsets.empty()) return;

  std::vector<Memory> kept;
  std::vector<int> new_place;
  for (int place = 0; place < std::ssize(kernel.memories); ++place) {
    const bool is_pooled = offsets.contains(place);
    new_place.push_back(
        static_cast<int>(is_pooled ? kernel.memories.size() - offsets.size() : kept.size()));
    if (!is_pooled) kept.push_back(kernel.memories[place]);
  }
  kept.push_back(
      {.kind = Memory::Kind::input, .name = "pool", .bytes = bytes, .most_bytes = bytes});
  kernel.memories = std::move(kept);
  for (Instruction& x : kernel.code) {
    if (offsets.contains(x.memory)) x.immediate += offsets[x.memory] / x.type.bytes();
    if (x.memory >= 0) x.memory = new_place[x.memory];
  }
}

}  // namespace pumice::kir
