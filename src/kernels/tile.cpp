#include "kernels/tile.h"

#include <algorithm>

#include "base/lists.h"

namespace pumice::kernels {

std::vector<Tile> by_price(std::vector<std::pair<double, Tile>> priced) {
  std::ranges::stable_sort(priced, {}, [](const auto& entry) { return entry.first; });
  return map_each(priced, [](const auto& entry) { return entry.second; });
}

}  // namespace pumice::kernels
