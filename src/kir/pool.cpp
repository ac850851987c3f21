#include "kir/pool.h"

#include <algorithm>
#include <map>

#include "base/integers.h"
#include "base/lists.h"

namespace pumice::kir {
namespace {

/// The numbers of the arguments to pool, in order.
std::vector<int> choose(const Kernel& kernel, int64_t limit) {
  const auto arguments =
      map_each(kernel.arguments(), [&](int place) { return kernel.memories[place]; });
  const int64_t excess =
      std::ssize(arguments) - std::ranges::count_if(arguments, &Memory::is_image) - limit;
  if (excess <= 0) return {};
  std::vector<int> chosen = sequence(0, static_cast<int>(arguments.size()));
  std::erase_if(chosen, [&](int i) {
    return arguments[i].kind != Memory::Kind::input || arguments[i].is_image();
  });
  std::ranges::stable_sort(chosen, {}, [&](int i) { return arguments[i].most_bytes; });
  chosen.resize(std::min(std::ssize(chosen), excess + 1));  // the pool needs a binding too
  std::ranges::sort(chosen);
  return chosen;
}

}  // namespace

void pool_inputs(Kernel& kernel, int64_t limit) {
  const std::vector<int> arguments = kernel.arguments();
  std::map<int, int64_t> offsets;
  int64_t bytes = 0;
  for (const int argument : choose(kernel, limit)) {
    // Even an empty input is read at 0.
    const int64_t size =
        round_up(std::max<int64_t>(kernel.memories[arguments[argument]].most_bytes, 1), 16);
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
  kernel.memories = concatenated(std::move(kept), {{Memory::Kind::input, "pool", bytes}});
  for (Instruction& x : kernel.code) {
    if (offsets.contains(x.memory))
      x.immediate += offsets[x.memory] / (bits_of(x.type.dtype) / 8 * int64_t{x.type.columns});
    if (x.memory >= 0) x.memory = new_place[x.memory];
  }
}

}  // namespace pumice::kir
