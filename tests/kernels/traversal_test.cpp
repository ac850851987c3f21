#include "kernels/traversal.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <set>

#include "base/lists.h"
#include "base/text.h"
#include "support/random_layouts.h"

namespace pumice::test {
namespace {

using kernels::Traversal;

bool all_hold(const Syms& conditions, const Sizes& sizes) {
  return std::ranges::all_of(conditions, [&](const Sym& c) { return evaluate(c, sizes) >= 0; });
}

/// A traversal of three axes, some of them dynamic, and sizes to run it at.
std::pair<Traversal, Sizes> random_traversal(Random& random) {
  Syms shape = random_shape(random, 3);
  Sizes sizes;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (random.one_in(2)) continue;
    const int64_t top = random.one_in(2) ? 4 : 8;
    shape[axis] = Sym::size(message("n{}", axis), {top / 2 + 1, top});
    sizes[message("n{}", axis)] = random.between(top / 2 + 1, top);
  }
  return {Traversal(ir::make_axes("i", shape), random_layout(random, 3)), sizes};
}

Shape coordinates_of(const kernels::Point& point, const Sizes& sizes) {
  return map_each(point.coordinates, [&](const auto& c) { return evaluate(c.second, sizes); });
}

TEST(Traversal, VisitsEachPointOnceAndStandsInForTheHoles) {
  Random random(3);
  for (int round = 0; round < 30; ++round) {
    const auto [traversal, sizes] = random_traversal(random);
    std::multiset<Shape> visited;
    std::set<Shape> stand_ins;
    for (int64_t position = 0; position < traversal.size() + 5; ++position) {
      const kernels::Point point = traversal.at(position);
      if (all_hold(point.conditions, sizes)) visited.insert(coordinates_of(point, sizes));
      stand_ins.insert(coordinates_of(traversal.existing(position), sizes));
    }
    EXPECT_EQ(std::ssize(visited), evaluate(product(extents_of(traversal.axes())), sizes));
    EXPECT_TRUE(std::ranges::equal(visited, stand_ins)) << "round " << round;
  }
}

TEST(Traversal, AnyExistsNeverSkipsAPoint) {
  Random random(4);
  for (int round = 0; round < 150; ++round) {
    const auto [traversal, sizes] = random_traversal(random);
    const int64_t count = random.pick(Shape{1, 2, 3, 4, 6, 8, 16, 24, 64});
    for (int64_t position = 0; position < traversal.size(); ++position) {
      if (all_hold(traversal.any_exists(position / count * count, count), sizes)) continue;
      ASSERT_FALSE(all_hold(traversal.at(position).conditions, sizes)) << "round " << round;
    }
  }
}

TEST(Traversal, AnyExistsSkipsTilesBeyondTheSizes) {
  const Traversal rows(ir::make_axes("i", Syms{Sym::size("n", {3, 4}), Sym::size("m", {33, 64})}));
  const Sizes sizes = {{"n", 3}, {"m", 33}};
  EXPECT_TRUE(all_hold(rows.any_exists(2 * 64 + 32, 16), sizes));
  EXPECT_FALSE(all_hold(rows.any_exists(2 * 64 + 48, 16), sizes));
  EXPECT_FALSE(all_hold(rows.any_exists(192, 16), sizes));
}

}  // namespace
}  // namespace pumice::test
