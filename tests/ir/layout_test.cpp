#include "ir/layout.h"

#include <gtest/gtest.h>

#include <set>

#include "base/error.h"
#include "ir/shapes.h"
#include "support/errors.h"
#include "support/random_layouts.h"

namespace pumice::test {
namespace {

using ir::Layout;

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

}  // namespace
}  // namespace pumice::test
