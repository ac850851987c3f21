#include "base/sym.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <functional>

#include "base/error.h"
#include "base/lists.h"
#include "support/errors.h"
#include "support/random.h"

namespace pumice::test {
namespace {

using Numbers = std::vector<int64_t>;

int64_t round_down(int64_t a, int64_t b) {
  return static_cast<int64_t>(std::floor(static_cast<double>(a) / static_cast<double>(b)));
}

/// The value of the simplified form, without the simplifier's help.
int64_t value_of(const Sym& a, const Sizes& point) {
  const auto value_of_atom = [&](const Atom& atom) {
    if (atom.is_variable()) return point.at(atom.name);
    const Numbers x = map_each(atom.operands, [&](const Sym& s) { return value_of(s, point); });
    switch (atom.kind) {
      case Atom::Kind::quotient: return round_down(x[0], x[1]);
      case Atom::Kind::remainder: return x[0] - round_down(x[0], x[1]) * x[1];
      case Atom::Kind::minimum: return std::min(x[0], x[1]);
      case Atom::Kind::maximum: return std::max(x[0], x[1]);
      default: return std::accumulate(x.begin(), x.end(), int64_t{1}, std::multiplies());
    }
  };
  int64_t sum = a.constant();
  for (const auto& [atom, coefficient] : a.terms()) sum += coefficient * value_of_atom(*atom);
  return sum;
}

/// An expression, and what plain integers gave for it at each point.
struct Sample {
  Sym sym;
  Numbers values;
};

/// Random expressions over two sizes and four indices, and points to try them at.
class Expressions {
 public:
  explicit Expressions(uint64_t seed) : random_(seed) {
    const Sym n = Sym::size("n", {3, 8});
    const Sym m = Sym::size("m", {1, 5});
    variables_ = {n,
                  m,
                  Sym::index("i", n),
                  Sym::index("j", n * m),
                  Sym::index("k", 8),
                  Sym::index("l", random_.between(2, 50))};
    points_.resize(12);
    for (Sizes& point : points_) {
      for (const Sym& variable : variables_) point[variable.atom()->name] = draw(variable, point);
    }
  }

  const Syms& variables() const { return variables_; }
  const std::vector<Sizes>& points() const { return points_; }

  Sample any(int depth) {
    if (depth == 0)
      return leaf(random_.one_in(5) ? random_.between(-9, 9) : random_.pick(variables_));
    const Sample a = any(depth - 1);
    switch (random_.between(0, 9)) {
      case 0: return combine(a, any(depth - 1), std::minus());
      case 1: return combine(a, any(0), std::multiplies());
      case 2: return combine(a, leaf(random_.pick(Numbers{-4, -1, 2, 3, 4, 8})), std::multiplies());
      case 3: return quotient(a, divisor());
      case 4: return remainder(a, divisor());
      case 5: return extreme(a, any(depth - 1));
      case 6: return digits(a);
      case 7: return combine(combine(a, divisor(), std::multiplies()), any(0), std::plus());
      default: return combine(a, any(depth - 1), std::plus());
    }
  }

 private:
  /// Favours the ends of the range, where a wrong bound shows.
  int64_t draw(const Sym& variable, const Sizes& point) {
    const auto [lo, top] = variable.range();
    const int64_t hi = variable.has_index() ? value_of(variable.atom()->extent, point) - 1 : top;
    return random_.pick(Numbers{lo, hi, random_.between(lo, hi)});
  }

  Sample leaf(const Sym& sym) const {
    return {sym, map_each(points_, [&](const Sizes& point) { return value_of(sym, point); })};
  }

  Sample divisor() {
    const Sym& n = variables_[0];
    const Sym& m = variables_[1];
    const Syms sizes = {n, m, n * m, n * 2, n - 2, n + m, (n + 1) / 2, variables_[4] + 1};
    return leaf(random_.one_in(3) ? random_.pick(sizes) : random_.pick(Numbers{2, 3, 4, 6, 8, 16}));
  }

  template <class Plain>
  static Sample with_values(const Sym& sym, const Sample& a, const Sample& b, Plain plain) {
    Numbers values(a.values.size());
    std::ranges::transform(a.values, b.values, values.begin(), plain);
    return {sym, values};
  }
  template <class Op>
  static Sample combine(const Sample& a, const Sample& b, Op op) {
    return with_values(op(a.sym, b.sym), a, b, op);
  }
  static Sample quotient(const Sample& a, const Sample& b) {
    return with_values(a.sym / b.sym, a, b, round_down);
  }
  static Sample remainder(const Sample& a, const Sample& b) {
    return with_values(a.sym % b.sym, a, b, [](int64_t x, int64_t y) { return (x % y + y) % y; });
  }
  Sample extreme(const Sample& a, const Sample& b) {
    return random_.one_in(2) ? with_values(min(a.sym, b.sym), a, b, std::ranges::min)
                             : with_values(max(a.sym, b.sym), a, b, std::ranges::max);
  }
  /// A number taken apart and put together again, not always in a way that cancels.
  Sample digits(const Sample& a) {
    const Sample base = divisor();
    Sample high = quotient(a, base);
    if (random_.one_in(2)) high = remainder(high, divisor());
    high = combine(high, random_.one_in(4) ? divisor() : base, std::multiplies());
    return combine(high, remainder(a, base), std::plus());
  }

  Random random_;
  Syms variables_;
  std::vector<Sizes> points_;
};

/// Expects `holds(expressions, sym, point, value)` of many expressions, at each of their points.
void expect_of_all(
    const std::function<bool(const Expressions&, const Sym&, const Sizes&, int64_t)>& holds) {
  for (int seed = 0; seed < 1500; ++seed) {
    Expressions expressions(seed);
    const Sample sample = expressions.any(1 + seed % 4);
    for (size_t i = 0; i < sample.values.size(); ++i) {
      ASSERT_TRUE(holds(expressions, sample.sym, expressions.points()[i], sample.values[i]))
          << "seed " << seed << ": " << to_string(sample.sym) << " is " << sample.values[i];
    }
  }
}

TEST(Sym, SimplifyingKeepsTheValueWithinTheRange) {
  expect_of_all([](const Expressions&, const Sym& a, const Sizes& point, int64_t value) {
    return value_of(a, point) == value && a.range().lo <= value && value <= a.range().hi;
  });
}

TEST(Sym, SubstitutingTheIndicesAndEvaluatingGivesTheValue) {
  expect_of_all([](const Expressions& all, const Sym& a, const Sizes& point, int64_t value) {
    Substitution at;
    for (const Sym& variable : all.variables()) {
      if (variable.has_index()) at.bind(variable, value_of(variable, point));
    }
    return evaluate(at(a), point) == value;
  });
}

TEST(Sym, NoFalseBoundIsProved) {
  expect_of_all([](const Expressions& all, const Sym& a, const Sizes& point, int64_t value) {
    const Sym gap = all.variables()[0] - point.at("n");  // zero at this point
    return !provably_nonnegative(a - value - 1) && !provably_nonnegative(value - 1 - a + gap);
  });
}

TEST(Sym, SignTestKeepsTheSign) {
  expect_of_all([](const Expressions&, const Sym& a, const Sizes& point, int64_t value) {
    return value_of(sign_test(a - value), point) >= 0 &&
           value_of(sign_test(a - value - 1), point) < 0;
  });
}

TEST(Sym, ProvesThatAnIndexIsWithinASymbolicExtent) {
  const Sym n = Sym::size("n", {3, 64});
  const Sym i = Sym::index("i", n);
  const Sym j = Sym::index("j", 4);
  EXPECT_TRUE(provably_nonnegative(n - 1 - i));
  EXPECT_TRUE(provably_nonnegative(n * 4 - 1 - (i * 4 + j)));
  EXPECT_FALSE(provably_nonnegative(n - 2 - i));
  EXPECT_EQ(min(i, n - 1), i);
}

TEST(Sym, ElementsOfOneVectorShareTheirBoundsCheck) {
  const Sym i = Sym::index("i", 100);
  EXPECT_EQ(sign_test(63 - i * 8), sign_test(63 - (i * 8 + 7)));
  EXPECT_NE(sign_test(60 - i * 8), sign_test(60 - (i * 8 + 7)));
}

TEST(Sym, FlattenAndUnflattenCancel) {
  const Syms extents = {1, 2, 3, 4, 7, 12, Sym::size("n", {3, 4}), Sym::size("m", {65, 128})};
  Random random(1);
  for (int round = 0; round < 300; ++round) {
    Syms shape;
    Syms index;
    for (int64_t axis = random.between(1, 4); axis > 0; --axis) {
      shape.push_back(random.pick(extents));
      index.push_back(Sym::index(message("i{}", axis), shape.back()));
    }
    const Sym position = Sym::index("p", product(shape));
    EXPECT_EQ(to_text(unflatten(flatten(index, shape), shape)), to_text(index)) << to_text(shape);
    if (shape[0] == 1) continue;  // then a needless remainder can stay, if a size is dynamic
    EXPECT_EQ(to_string(flatten(unflatten(position, shape), shape)), to_string(position))
        << to_text(shape);
  }
}

TEST(Sym, SubstitutionReplacesAllVariablesAtOnce) {
  const Sym i = Sym::index("i", 10);
  const Sym j = Sym::index("j", 10);
  Substitution swap;
  swap.bind(i, j);
  swap.bind(j, i);
  EXPECT_EQ(swap(i * 10 + j / 3), j * 10 + i / 3);
}

TEST(Sym, PrintsTheLargestStrideFirst) {
  EXPECT_EQ(to_string(Sym::index("j", 9) / 2 + Sym::index("i", 9) * 16 - 3), "16*i + j/2 - 3");
}

TEST(Sym, OverflowIsAnError) {
  EXPECT_TRUE(fails_with<ModelError>("too large", [] { return Sym(INT64_MAX) + 1; }));
  EXPECT_TRUE(
      fails_with<ModelError>("too large", [] { return Sym::index("i", 9) * INT64_MAX * 2; }));
}

}  // namespace
}  // namespace pumice::test
