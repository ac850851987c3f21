// Layouts, and the traversals that kernels number their points with.
#include "ir/layout.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <set>

#include "base/error.h"
#include "base/lists.h"
#include "ir/graph.h"
#include "kernels/traversal.h"
#include "support/errors.h"
#include "support/random.h"

namespace pumice::test {
namespace {

using ir::Layout;
using kernels::Traversal;

Layout random_layout(Random& random, int rank) {
  Layout layout = Layout::ordered(random.shuffled(sequence(0, rank)));
  for (const int axis : random.shuffled(sequence(0, rank))) {
    if (random.one_in(3)) layout = layout.packed(axis, random.between(2, 4));
  }
  return layout;
}

Syms random_shape(Random& random, int64_t rank) {
  Syms shape(rank);
  for (Sym& extent : shape) extent = random.between(1, 6);
  return shape;
}

bool all_hold(const Syms& conditions, const Sizes& sizes) {
  return std::ranges::all_of(conditions, [&](const Sym& c) { return evaluate(c, sizes) >= 0; });
}

TEST(Layout, OffsetsAndIndicesPairOff) {
  Random random(1);
  for (int round = 0; round < 60; ++round) {
    const Layout layout = random_layout(random, 1 + round % 3);
    const Syms shape = random_shape(random, layout.rank());
    const Syms padded = layout.padded(shape);
    SCOPED_TRACE(message("{} of {}", layout, shape));
    std::set<int64_t> offsets;
    for (int64_t i = 0; i < product(padded).constant(); ++i) {
      const Syms index = unflatten(i, padded);
      const Sym offset = layout.offset(index, shape);
      ASSERT_EQ(layout.index_at(offset, shape), index);
      offsets.insert(offset.constant());
    }
    EXPECT_EQ(*offsets.begin(), 0);
    EXPECT_EQ(*offsets.rbegin() + 1, product(padded).constant());
  }
}

TEST(Layout, AnOffsetSimplifiesBackToItsPosition) {
  Random random(2);
  for (int round = 0; round < 200; ++round) {
    const Layout layout = random_layout(random, 1 + round % 4);
    const Syms shape = random_shape(random, layout.rank());
    const Sym position = Sym::index("p", product(layout.padded(shape)));
    EXPECT_EQ(to_string(layout.offset(layout.index_at(position, shape), shape)),
              to_string(position))
        << message("{} of {}", layout, shape);
  }
}

TEST(Layout, PlacesElementsAsItsNameSays) {
  const Syms shape = {2, 6, 3, 5};
  const Syms index = {1, 5, 2, 3};
  const Layout nhwc = Layout::with_innermost(4, 1);
  const Layout packed = Layout::row_major(4).packed(1, 4);
  EXPECT_EQ(to_string(nhwc), "NHWC");
  EXPECT_EQ(nhwc.offset(index, shape), ((1 * 3 + 2) * 5 + 3) * 6 + 5);
  EXPECT_EQ(to_string(packed), "NC[p=4]HW");
  EXPECT_EQ(packed.offset(index, shape), (((1 * 2 + 1) * 3 + 2) * 5 + 3) * 4 + 1);
  EXPECT_EQ(to_string(nhwc.packed(1, 32)), "NHWC[a=32]");
  EXPECT_EQ(nhwc.packed(1, 32).padded(shape), (Syms{2, 32, 3, 5}));
  EXPECT_EQ(to_string(Layout()), "*");
}

TEST(Layout, TheInnermostAxisHasMoreThanOneElement) {
  EXPECT_EQ(Layout::row_major(4).innermost_axis(Syms{2, 6, 1, 1}), 1);
  EXPECT_EQ(Layout::row_major(2).innermost_axis(Syms{1, 1}), -1);
}

TEST(Layout, RefusesDigitsThatRepeatOrLeaveAGap) {
  using Digits = std::vector<Layout::Digit>;
  for (const Digits& digits : {Digits{{0}, {0}}, Digits{{0, 4}}, Digits{{0, 8}, {0, 1, 4}},
                               Digits{{1}}, Digits{{0}, {0, 1, 2}}}) {
    EXPECT_TRUE(fails_with<LayoutError>("exactly once", [&] { return Layout(digits); }));
  }
}

TEST(ReshapeIndex, KeepsTheRowMajorPosition) {
  const std::vector<Syms> shapes = {{24},      {2, 12},      {1, 6, 4},      {4, 6, 1},
                                    {2, 3, 4}, {3, 1, 2, 4}, {2, 2, 1, 2, 3}};
  for (const Syms& from : shapes) {
    for (const Syms& to : shapes) {
      for (int64_t i = 0; i < 24; ++i) {
        ASSERT_EQ(ir::reshape_index(unflatten(i, from), from, to), unflatten(i, to))
            << message("{} to {}", from, to);
      }
    }
  }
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
