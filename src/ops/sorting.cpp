#include "ops/sorting.h"

#include <algorithm>

#include "base/integers.h"
#include "ops/compose.h"
#include "ops/steps.h"

namespace pumice::ops {
namespace {

/// Within a block, every element looks at every other. That takes the fewest dispatches, so blocks
/// are as long as this many looks allow.
constexpr int64_t affordable_pairs = int64_t{1} << 20;
constexpr int64_t min_block = 32;

int64_t longest_block(const Tensor& x) {
  return std::max(affordable_pairs / product(x.shape()).range().hi, min_block);
}

Expr sorts_below(const Expr& a, const Expr& b) {
  if (a.dtype() == DType::boolean) return (!a) & b;
  return is_float(a.dtype()) ? (a < b) | (is_nan(b) & !is_nan(a)) : a < b;
}

/// A merge sort in which every element is gathered, since nothing can write at a computed place.
/// The axis is padded to 2^n equal blocks. An order holds one sorted run after another.
class Sorter {
 public:
  Sorter(Builder& b, const Tensor& keys, int axis, bool descending)
      : b_(b), keys_(keys), axis_(axis), descending_(descending) {}

  /// At least the first `count` positions.
  Tensor sort(int64_t count) {
    const int64_t capacity = keys_.dim(axis_).range().hi;
    int64_t runs = ceil_power_of_two(ceil_div(capacity, longest_block(keys_)));
    const int64_t block = ceil_div(capacity, runs);
    int64_t length = std::min(block, count);
    Tensor order = sort_blocks(runs, block, length);
    for (; runs > 1; runs /= 2) {
      const int64_t merged = std::min(2 * length, count);
      order = merge_pairs(order, runs / 2, length, merged);
      length = merged;
    }
    return order;
  }

 private:
  Syms shape_with(int64_t extent) const { return with(keys_.shape(), axis_, extent); }

  /// Whether position `later` goes before position `earlier`. Padding never does.
  Expr overtakes(const Index& row, const Expr& later, const Expr& earlier) const {
    const Sym last = keys_.dim(axis_) - 1;
    const auto key = [&](const Expr& p) {
      const bool is_symbolic = p.kind() == Expr::Kind::index;
      return along(keys_, row, axis_,
                   is_symbolic ? Expr::index(min(p.sym(), last)) : min(p, Expr::index(last)));
    };
    return (later <= Expr::index(last)) & (descending_ ? sorts_below(key(earlier), key(later))
                                                       : sorts_below(key(later), key(earlier)));
  }

  /// Counts the elements that go before each one, then looks for the one that has each count.
  Tensor sort_blocks(int64_t runs, int64_t block, int64_t kept) {
    const Tensor ranks = b_.reduce(
        ScalarOp::add, shape_with(runs * block), {block}, [&](const Index& i, const Index& r) {
          const Expr own = Expr::index(i[axis_]);
          const Expr other = Expr::index(i[axis_] / block * block + r[0]);
          return (((other < own) & !overtakes(i, own, other)) |
                  ((other > own) & overtakes(i, other, own)))
              .cast(DType::i32);
        });
    return b_.reduce(
        ScalarOp::max, shape_with(runs * kept), {block}, [&](const Index& i, const Index& r) {
          const Sym position = i[axis_] / kept * block + r[0];
          const Expr fits = equal(ranks(with(i, axis_, position)), Expr::index(i[axis_] % kept));
          return select(fits, Expr::index(position), 0);
        });
  }

  /// Each place of a merged run searches for how many places before it the left run fills.
  Tensor merge_pairs(const Tensor& order, int64_t pairs, int64_t length, int64_t kept) {
    return stored(b_, shape_with(pairs * kept), [&](const Index& i) {
      const Expr place = Expr::index(i[axis_] % kept);
      const Expr end = Expr::index(length);
      const auto from_run = [&](int64_t side, const Expr& k) {
        const Expr start = Expr::index((i[axis_] / kept * 2 + side) * length);
        return along(order, i, axis_, start + min(max(k, 0), end - 1));
      };
      const Expr left = partition_point(length, [&](const Expr& k) {
        const Expr right = place - k - 1;
        return (right >= end) | ((right >= 0) & !overtakes(i, from_run(1, right), from_run(0, k)));
      });
      const Expr right = place - left;
      const Expr takes_right =
          equal(left, end) | ((right < end) & overtakes(i, from_run(1, right), from_run(0, left)));
      return select(takes_right, from_run(1, right), from_run(0, left));
    });
  }

  Builder& b_;
  const Tensor& keys_;
  int axis_;
  bool descending_;
};

}  // namespace

Expr along(const Tensor& x, const Index& i, int axis, const Expr& position) {
  return x.at(with(ir::index_exprs(i), axis, position));
}

Expr identity_of(ScalarOp op, DType dtype) {
  return Expr::literal(ir::Reduction{op, Expr::number(0, dtype)}.identity(), dtype);
}

Tensor prefix_scan(Builder& b, ScalarOp op, const Tensor& x, int axis,
                   const std::optional<Tensor>& segments) {
  if (x.is_empty()) return x;
  const int64_t capacity = x.dim(axis).range().hi;
  const int64_t block = std::min(capacity, longest_block(x));
  const Expr nothing = identity_of(op, x.dtype());
  // `term`, unless `position` lies in another segment than `i`.
  const auto if_related = [&](const Index& i, const Sym& position, const Expr& term) {
    if (!segments) return term;
    const Expr other = segments->broadcast(with(i, axis, position));
    return select(equal(segments->broadcast(i), other), term, nothing);
  };

  Tensor local = b.reduce(op, x.shape(), {block}, [&](const Index& i, const Index& r) {
    const Sym position = i[axis] / block * block + r[0];
    return select(Expr::nonnegative(i[axis] - position),
                  if_related(i, position, x(with(i, axis, position))), nothing);
  });
  if (block == capacity) return local;

  const auto block_ends = [&](const Tensor& tensor) {
    const int own = axis - (x.rank() - tensor.rank());
    return b.map(with(tensor.shape(), own, (x.dim(axis) - 1) / block),
                 [&](const Index& i) { return tensor(with(i, own, (i[own] + 1) * block - 1)); });
  };
  const Tensor carries = prefix_scan(b, op, block_ends(local), axis,
                                     segments ? std::optional(block_ends(*segments)) : segments);
  return b.map(x.shape(), [&](const Index& i) {
    const Sym previous = max(i[axis] / block - 1, 0);
    const Expr carry = if_related(i, (previous + 1) * block - 1, carries(with(i, axis, previous)));
    return Expr::apply(op, {select(Expr::nonnegative(i[axis] - block), carry, nothing), local(i)});
  });
}

Tensor argsort(Builder& b, const Tensor& keys, int axis, const SortOptions& options) {
  const Sym count = options.count.value_or(keys.dim(axis));
  const Syms shape = with(keys.shape(), axis, count);
  if (keys.is_empty() || count == 0) return filled(b, shape, Expr::index(0));
  const Tensor order = Sorter(b, keys, axis, options.descending).sort(count.range().hi);
  // Padding sorts last. The bound keeps readers in range even if a driver rounds two copies of a
  // computed key differently.
  return b.map(shape,
               [&](const Index& i) { return min(order(i), Expr::index(keys.dim(axis) - 1)); });
}

Tensor take_along(Builder& b, const Tensor& x, const Tensor& positions, int axis) {
  return b.map(with(x.shape(), axis, positions.dim(axis - x.rank())),
               [&](const Index& i) { return along(x, i, axis, positions.broadcast(i)); });
}

Expr partition_point(const Sym& extent, const std::function<Expr(const Expr&)>& is_before) {
  const Expr end = Expr::index(extent);
  Expr count = Expr::index(0);
  for (int64_t step = ceil_power_of_two(extent.range().hi + 1) / 2; step > 0; step /= 2) {
    const Expr further = min(count + Expr::index(step), end);
    count = max(count, further * is_before(further - 1).cast(DType::i32));
  }
  return count;
}

}  // namespace pumice::ops
