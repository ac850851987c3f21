// The tiles that a contraction can have on a device.
#pragma once

#include <string>
#include <vector>

#include "kernels/family.h"
#include "kernels/tile.h"
#include "kernels/work.h"

namespace pumice::kernels {

/// Those that fit the device and the node's blocks, the cheapest first.
std::vector<Tile> ranked_tiles(Family family, const ir::Node& node, const Work& work,
                               const Target& target);

/// For people.
std::string describe(Family family, const ir::Node& node, const Tile& tile, const Target& target);

}  // namespace pumice::kernels
