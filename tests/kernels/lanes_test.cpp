#include "kernels/lanes.h"

#include <gtest/gtest.h>

#include <map>
#include <set>

#include "base/lists.h"
#include "support/random.h"
#include "support/targets.h"

namespace pumice::test {
namespace {

using kernels::Lanes;
using Positions = std::vector<int64_t>;

/// What a driver might do: each bit of the lane and the component goes to some bit of the position.
Positions random_positions(Random& random, int bits) {
  const std::vector<int> destinations = random.shuffled(sequence(0, bits));
  Positions held = {0};
  for (const int bit : destinations) {
    held = concatenated(held, map_each(held, [&](int64_t p) { return p + (int64_t{1} << bit); }));
  }
  return held;
}

/// A pretend subgroup that multiplies 16x16 fragments, with its elements spread as given.
class Subgroup {
 public:
  Subgroup(int64_t size, Positions a, Positions b, Positions c)
      : components_(256 / size),
        a_(std::move(a)),
        b_(std::move(b)),
        c_(std::move(c)),
        lanes_({16, 16, 16,
                LaneLayouts{fit_fragment_layout(a_, size, 16).value(),
                            fit_fragment_layout(b_, size, 16).value(),
                            fit_fragment_layout(c_, size, 16).value()}}) {}

  /// One step of the fragment kernel: the results by their logical (m, n).
  std::map<std::pair<int64_t, int64_t>, int64_t> multiply() const {
    Positions sums(256);
    for (int64_t half = 0; half < Lanes::halves; ++half) add_product(half, sums);
    std::map<std::pair<int64_t, int64_t>, int64_t> results;
    for (int64_t slot = 0; slot < 256; ++slot) {
      const int64_t lane = slot / components_;
      const auto [m, n] = lanes_.c(lane, slot % components_);
      results[{m.constant(), n.constant()}] =
          sums[c_[lane * components_ + lanes_.result_component(slot % components_)]];
    }
    return results;
  }

  static int64_t lhs(int64_t m, int64_t k) { return (m * 31 + k * k * 7 + m * k) % 101; }
  static int64_t rhs(int64_t k, int64_t n) { return (k * 13 + n * n * 5 + k * n) % 103; }

 private:
  void add_product(int64_t half, Positions& sums) const {
    Positions a(256);
    Positions b(256);
    for (int64_t slot = 0; slot < 256; ++slot) {
      const Lanes::Position in_a = lanes_.a(slot / components_, slot % components_, half);
      const Lanes::Position in_b = lanes_.b(slot / components_, slot % components_, half);
      a[a_[slot]] = lhs(in_a.row.constant(), in_a.column.constant());
      b[b_[slot]] = rhs(in_b.row.constant(), in_b.column.constant());
    }
    for (int64_t i = 0; i < 256; ++i) {
      for (int64_t k = 0; k < 16; ++k) sums[i] += a[i / 16 * 16 + k] * b[k * 16 + i % 16];
    }
  }

  int64_t components_;
  Positions a_;
  Positions b_;
  Positions c_;
  Lanes lanes_;
};

void expect_the_plain_product(const Subgroup& subgroup) {
  const auto results = subgroup.multiply();
  for (int64_t i = 0; i < 256; ++i) {
    int64_t sum = 0;
    for (int64_t k = 0; k < Lanes::halves * 16; ++k) {
      sum += Subgroup::lhs(i / 16, k) * Subgroup::rhs(k, i % 16);
    }
    ASSERT_EQ(results.at({i / 16, i % 16}), sum) << "element " << i;
  }
}

TEST(FragmentLayout, FitsNvidia) {
  const FragmentLayout expected = {
      .lane_bits = {{false, 1}, {false, 2}, {true, 0}, {true, 1}, {true, 2}},
      .component_bits = {{false, 0}, {true, 3}, {false, 3}}};
  EXPECT_EQ(fit_fragment_layout(nvidia_positions(false), 32, 16), expected);
}

TEST(FragmentLayout, RefusesWhatIsNoPermutationOfBits) {
  EXPECT_TRUE(fit_fragment_layout(Positions{0, 2, 1, 3}, 2, 2));
  EXPECT_FALSE(fit_fragment_layout(Positions{0, 1, 0, 1}, 2, 2));  // held twice
  EXPECT_FALSE(fit_fragment_layout(Positions{0, 1, 3, 2}, 2, 2));  // swizzled
  EXPECT_FALSE(fit_fragment_layout(Positions{3, 2, 1, 0}, 2, 2));
  EXPECT_FALSE(fit_fragment_layout(Positions{0, -1, 2, 1}, 2, 2));
  EXPECT_FALSE(fit_fragment_layout(Positions{0, 1, 2, 3, 4, 5}, 2, 3));
  EXPECT_FALSE(fit_fragment_layout(Positions{}, 2, 2));
}

TEST(Lanes, RenumberingKeepsTheProductOnNvidia) {
  expect_the_plain_product(
      Subgroup(32, nvidia_positions(false), nvidia_positions(true), nvidia_positions(false)));
}

TEST(Lanes, RenumberingKeepsTheProductOnAnyDriver) {
  Random random(1);
  for (int round = 0; round < 20; ++round) {
    expect_the_plain_product({random.pick(Positions{8, 16, 32, 64}), random_positions(random, 8),
                              random_positions(random, 8), random_positions(random, 8)});
  }
}

TEST(Lanes, AnNvidiaLaneReadsEightNeighboursAlongKAndHoldsFourAlongN) {
  const Lanes lanes(nvidia_like().matrix.value());
  for (int64_t lane = 0; lane < 32; ++lane) {
    std::set<int64_t> depths;
    for (int64_t i = 0; i < 16; ++i) depths.insert(lanes.a(lane, i % 8, i / 8).column.constant());
    EXPECT_EQ(*depths.begin(), lane % 4 * 8);
    EXPECT_EQ(*depths.rbegin(), lane % 4 * 8 + 7);
    for (int64_t i = 0; i < 8; ++i) EXPECT_EQ(lanes.c(lane, i).column, lane % 4 * 4 + i % 4);
  }
}

TEST(Lanes, PackedWeightsLieInTheOrderOfLanesAndComponents) {
  const Lanes lanes(nvidia_like().matrix.value());
  for (int64_t offset = 0; offset < 512; ++offset) {
    const auto [k, n] = lanes.b(offset / 8 % 32, offset % 8, offset / 256);
    ASSERT_EQ(lanes.weight_layout().offset(Syms{0, n, k}, Syms{1, 16, 32}), offset);
  }
}

}  // namespace
}  // namespace pumice::test
