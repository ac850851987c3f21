// The choices in writing a tiled kernel.
#pragma once

#include <cstdint>
#include <utility>
#include <vector>

namespace pumice::kernels {

/// How a contraction is cut up. A worker is a subgroup for cooperative matrices and a thread for
/// the others, and a unit is a fragment or an element.
struct Tile {
  int64_t units_m = 1;  ///< Per worker.
  int64_t units_n = 1;
  int64_t workers_m = 1;  ///< Per workgroup.
  int64_t workers_n = 1;
  int64_t slices = 1;  ///< Sets of workers that divide K among them.
  int64_t ahead = 0;   ///< Steps along K that are loaded before they are needed.
  int64_t unroll = 1;  ///< Steps in one round of the loop over K.

  /// Results pass through shared memory even with one slice, so that the epilogue can be a loop.
  bool drains = false;

  int64_t workers() const { return workers_m * workers_n * slices; }
  /// Whether the results meet in shared memory.
  bool exchanges() const { return slices > 1 || drains; }
};

/// The tiles of `priced`, the cheapest first.
std::vector<Tile> by_price(std::vector<std::pair<double, Tile>> priced);

}  // namespace pumice::kernels
