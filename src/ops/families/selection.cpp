// Operators whose output sizes depend on data. Each flags what it keeps and counts the flags, which
// ends a segment. The next one knows the count, and finds the flags by searching their running sum.
#include <algorithm>

#include "base/lists.h"
#include "ops/compose.h"
#include "ops/families.h"
#include "ops/sorting.h"

namespace pumice::ops {
namespace {

Tensor flattened(Builder& b, const Tensor& x) { return reshape(b, x, {product(x.shape())}); }

/// The number of a vector's true elements, and their running sum.
Tensors count_flags(Builder& b, const Tensor& flags) {
  const Tensor ones = cast(b, flags, DType::i32);
  const Tensor running = flags.is_empty() ? ones : prefix_scan(b, ScalarOp::add, ones, 0);
  return {b.map({}, [&](const Index&) { return running({flags.dim(0) - 1}); }), running};
}

/// What `count` gives, which starts as count_flags does, once a segment has computed it.
Tensors once_counted(Builder& b, const std::function<Tensors()>& count) {
  if (!b.resumed().empty()) return b.resumed();
  Tensors counted = count();
  if (!b.is_constant(counted[0])) Builder::suspend(std::move(counted));
  return counted;
}

/// The int32 positions of the flags that were counted.
Tensor flagged_positions(Builder& b, const Tensors& counted) {
  const Tensor& running = counted[1];
  return b.map(b.integers(counted[0]), [&](const Index& k) {
    if (running.is_empty()) return Expr::index(0);
    const Expr found = partition_point(
        running.dim(0), [&](const Expr& p) { return running.at({p}) <= Expr::index(k[0]); });
    return min(found, Expr::index(running.dim(0) - 1));
  });
}

/// Coordinate `axis` of the element at `position` in `shape`.
Expr coordinate(const Expr& position, const Syms& shape, size_t axis) {
  const Sym stride = product(std::span(shape).subspan(axis + 1));
  return position / Expr::index(max(stride, 1)) % Expr::index(max(shape[axis], 1));
}

/// `choices[index]`.
Expr pick(const Sym& index, const Exprs& choices) {
  Expr chosen = choices.back();
  for (int64_t k = std::ssize(choices) - 2; k >= 0; --k) {
    chosen = select(Expr::nonnegative(k - index), choices[k], chosen);
  }
  return chosen;
}

/// The slices of `x` along `axis` at the int32 `positions`.
Tensor slices_at(Builder& b, const Tensor& x, int axis, const Tensor& positions) {
  return b.map(with(x.shape(), axis, positions.dim(0)), [&](const Index& i) {
    return x.at(with(ir::index_exprs(i), axis, positions({i[axis]})));
  });
}

Results lower_non_zero(Builder& b, const Call& call) {
  const Tensor& x = call.input(0);
  const Tensor positions = flagged_positions(
      b, once_counted(b, [&] { return count_flags(b, flattened(b, cast(b, x, DType::boolean))); }));
  return b.map({x.rank(), positions.dim(0)}, [&](const Index& i) {
    const Exprs coordinates = map_each(sequence(0, x.rank()), [&](int axis) {
      return coordinate(positions({i[1]}), x.shape(), axis);
    });
    return (coordinates.empty() ? Expr::index(0) : pick(i[0], coordinates)).cast(DType::i64);
  });
}

Results lower_compress(Builder& b, const Call& call) {
  const Tensor x = call.has("axis") ? call.input(0) : flattened(b, call.input(0));
  const int axis = x.axis(call.integer("axis", 0));
  const Tensor& condition = call.input(1);
  require(condition.dtype() == DType::boolean && condition.rank() == 1,
          "the condition must be a vector of bool, but is {}{}", condition.dtype(),
          condition.shape());
  const Tensors counted = once_counted(b, [&] {
    const Sym length = b.at_least(x.dim(axis), condition.dim(0)) ? condition.dim(0) : x.dim(axis);
    return count_flags(b, b.map({length}, [&](const Index& i) { return condition(i); }));
  });
  return slices_at(b, x, axis, flagged_positions(b, counted));
}

/// For each column of a matrix: the stable order of its rows, and for each row the number of
/// smaller ones, which is also where the rows equal to it begin in that order.
struct Ranking {
  Tensor order;
  Tensor ranks;
};

Ranking rank_columns(Builder& b, const Tensor& keys) {
  const Tensor order = argsort(b, keys, 0);
  const Tensor sorted = take_along(b, keys, order, 0);
  return {order, b.map(keys.shape(), [&](const Index& i) {
            return partition_point(keys.dim(0), [&](const Expr& p) {
              const Expr other = sorted.at({p, Expr::index(i[1])});
              if (!is_float(keys.dtype())) return other < keys(i);
              return (other < keys(i)) | (is_nan(keys(i)) & (!is_nan(other)));
            });
          })};
}

/// The same for whole rows, as vectors. Each round merges the ranks of two columns into one key.
Ranking rank_rows(Builder& b, const Tensor& rows) {
  Ranking ranking = rank_columns(b, rows);
  for (int64_t width = b.fix(rows.dim(1)); width > 1; width = (width + 1) / 2) {
    const Tensor ranks = cast(b, ranking.ranks, DType::i64);
    ranking = rank_columns(b, b.map({rows.dim(0), (width + 1) / 2}, [&](const Index& i) {
      return ranks({i[0], 2 * i[1]}) * Expr::index(rows.dim(0)).cast(DType::i64) +
             ranks({i[0], min(2 * i[1] + 1, width - 1)});
    }));
  }
  return {flattened(b, ranking.order), flattened(b, ranking.ranks)};
}

/// One row of sortable keys for each slice of `x` along `axis`.
Tensor slices_as_rows(Builder& b, const Tensor& x, int axis) {
  const Sym& count = x.dim(axis);
  if (x.is_empty()) return b.map({count, 1}, [](const Index&) { return Expr::index(0); });
  std::vector<int> order = sequence(0, x.rank());
  std::rotate(order.begin(), order.begin() + axis, order.begin() + axis + 1);
  const Tensor keys = x.dtype() == DType::boolean ? cast(b, x, DType::i32) : x;
  return reshape(b, transpose(b, keys, order), {count, product(with(x.shape(), axis, 1))});
}

Results lower_unique(Builder& b, const Call& call) {
  const Tensor x = call.has("axis") ? call.input(0) : flattened(b, call.input(0));
  const int axis = x.axis(call.integer("axis", 0));
  const Sym& length = x.dim(axis);
  if (length == 0) {
    const Tensor none = b.constant(Array(DType::i64, {0}));
    return Tensors{x, none, none, none};
  }
  // One flag stands for each set of equal slices: at its place in the order, or at its first
  // member.
  const bool is_sorted = call.flag("sorted", true);
  const auto flag_of = [&](const Ranking& r, const Expr& slice) {
    return is_sorted ? r.ranks.at({slice}) : r.order.at({r.ranks.at({slice})});
  };
  const auto slice_at = [&](const Ranking& r, const Expr& flag) {
    return is_sorted ? r.order.at({flag}) : flag;
  };
  const Tensors counted = once_counted(b, [&] {
    const Ranking r = rank_rows(b, slices_as_rows(b, x, axis));
    const Tensor flags = b.map({length}, [&](const Index& i) {
      return equal(flag_of(r, slice_at(r, Expr::index(i[0]))), Expr::index(i[0]));
    });
    return concatenated(count_flags(b, flags), {r.order, r.ranks});
  });

  const Ranking r = {counted[2], counted[3]};
  const Tensor flags = flagged_positions(b, counted);
  const Tensor firsts = b.map(flags.shape(), [&](const Index& k) { return slice_at(r, flags(k)); });
  const Tensor inverse = b.map({length}, [&](const Index& i) {
    return (counted[1].at({flag_of(r, Expr::index(i[0]))}) - 1).cast(DType::i64);
  });
  const Tensor counts = b.map(firsts.shape(), [&](const Index& k) {
    const Expr rank = r.ranks.at({firsts(k)});
    const Expr end = partition_point(
        length, [&](const Expr& p) { return r.ranks.at({r.order.at({p})}) <= rank; });
    return (end - rank).cast(DType::i64);
  });
  return Tensors{slices_at(b, x, axis, firsts), cast(b, firsts, DType::i64), inverse, counts};
}

/// NonMaxSuppression. A box is kept unless a better one that is kept overlaps it. Instead of taking
/// the boxes in turn, each sweep decides all of them from the last sweep's answers. The first k are
/// right after k sweeps, and in practice a few sweeps settle all.
class Suppression {
 public:
  Suppression(Builder& b, const Call& call)
      : b_(b), call_(call), boxes_(call.input(0)), scores_(call.input(1)) {
    require(is_float(boxes_.dtype()) && is_float(scores_.dtype()), "the inputs must hold floats");
    require_shape(b, boxes_, {scores_.dim(0), scores_.dim(2), 4}, "boxes");
    require(scores_.rank() == 3, "the scores must have rank 3, not {}", scores_.rank());
  }

  Tensor lower() {
    if (scores_.is_empty() || !call_.has_input(2)) return b_.constant(Array(DType::i64, {0, 3}));
    const Tensors& saved = b_.resumed();
    if (saved.empty()) Builder::suspend(find_candidates());
    if (saved.size() == 2) return start(saved[0], saved[1]);
    const Tensor& order = saved[2];
    if (read_element(b_.contents(saved[4]), 0).integer() != 0)
      Builder::suspend(sweeps(order, saved[3]));
    return selected(order, flagged_positions(b_, saved));
  }

 private:
  /// Per segment. More would cost the common case more than they save the rare one in submits.
  static constexpr int sweeps_at_once = 3;

  Expr threshold(size_t input, DType dtype) const {
    return scalar_of(call_.input(input)).cast(dtype);
  }

  Expr is_candidate(const Expr& score) const {
    return call_.has_input(4) ? score > threshold(4, score.dtype()) : ir::boolean(true);
  }

  Expr is_candidate(const Tensor& order, const Index& i) const {
    return is_candidate(scores_.at(with(ir::index_exprs(i), 2, order(i))));
  }

  /// The most candidates that a class has, and each class's boxes with the best candidates first.
  Tensors find_candidates() {
    const Tensor keys = b_.map(scores_.shape(), [&](const Index& i) {
      return select(is_candidate(scores_(i)), scores_(i),
                    Expr::literal(lowest(scores_.dtype()), scores_.dtype()));
    });
    const Tensor counts = reduce_axes(b_, ScalarOp::add, scores_.shape(), {2}, [&](const Index& i) {
      return is_candidate(scores_(i)).cast(DType::i32);
    });
    return {b_.reduce(ScalarOp::max, {}, counts.shape(),
                      [&](const Index&, const Index& r) { return counts(r); }),
            argsort(b_, keys, 2, {.descending = true})};
  }

  Tensor start(const Tensor& most, const Tensor& all) {
    const Tensor order =
        b_.map(with(all.shape(), 2, b_.integers(most)[0]), [&](const Index& i) { return all(i); });
    if (order.is_empty()) return b_.constant(Array(DType::i64, {0, 3}));
    Builder::suspend(sweeps(
        order, b_.map(order.shape(), [&](const Index& i) { return is_candidate(order, i); })));
  }

  /// [batch, class, place in the order, axis]: where the boxes begin, or where they end.
  Tensor edges(const Tensor& order, bool ends) {
    return b_.map(concatenated(order.shape(), {2}), [&](const Index& i) {
      const auto number = [&](const Sym& k) {
        return widen(boxes_.at({Expr::index(i[0]), order(sublist(i, 0, 3)), Expr::index(k)}));
      };
      const Expr first = number(i[3]);
      const Expr second = number(i[3] + 2);
      if (call_.flag("center_point_box")) return first + second * (ends ? 0.5 : -0.5);
      return ends ? max(first, second) : min(first, second);
    });
  }

  Expr overlap(const Tensor& begins, const Tensor& ends, const Index& p, const Index& q) const {
    const auto shared_area = [&](const Index& one, const Index& other) {
      const auto side = [&](int axis) {
        const Index i = concatenated(one, {axis});
        const Index j = concatenated(other, {axis});
        return max(min(ends(i), ends(j)) - max(begins(i), begins(j)), 0);
      };
      return side(0) * side(1);
    };
    const Expr shared = shared_area(p, q);
    const Expr ratio = shared / (shared_area(p, p) + shared_area(q, q) - shared);
    return call_.has_input(3) ? (shared > 0) & (ratio > threshold(3, ratio.dtype())) : shared > 0;
  }

  /// The counted flags of the selection, the order, what is kept, and whether that is unsettled.
  Tensors sweeps(const Tensor& order, Tensor kept) {
    const Tensor begins = edges(order, false);
    const Tensor ends = edges(order, true);
    Tensor before = kept;
    for (int sweep = 0; sweep < sweeps_at_once; ++sweep) {
      before = kept;
      const Tensor rivals = b_.reduce(
          ScalarOp::max, order.shape(), {order.dim(2)}, [&](const Index& i, const Index& r) {
            const Index j = with(i, 2, r[0]);
            return (Expr::nonnegative(i[2] - 1 - r[0]) & before(j) & overlap(begins, ends, i, j))
                .cast(DType::i32);
          });
      kept = b_.map(order.shape(),
                    [&](const Index& i) { return is_candidate(order, i) & equal(rivals(i), 0); });
    }

    const Tensor places = prefix_scan(b_, ScalarOp::add, cast(b_, kept, DType::i32), 2);
    const Expr most = scalar_of(call_.input(2)).cast(DType::i64);
    const Tensor flags = b_.map(order.shape(), [&](const Index& i) {
      return kept(i) & (places(i).cast(DType::i64) <= most);
    });
    // A change beyond the last box that is selected can only matter to boxes after it.
    const Tensor changed =
        b_.reduce(ScalarOp::max, {}, order.shape(), [&](const Index&, const Index& r) {
          const Expr earlier = places(r) - kept(r).cast(DType::i32);
          return ((!equal(kept(r), before(r))) & (earlier.cast(DType::i64) < most))
              .cast(DType::i32);
        });
    return concatenated(count_flags(b_, flattened(b_, flags)), {order, kept, changed});
  }

  Tensor selected(const Tensor& order, const Tensor& positions) {
    return b_.map({positions.dim(0), 3}, [&](const Index& i) {
      const Exprs place = map_each(sequence(0, 3), [&](int axis) {
        return coordinate(positions({i[0]}), order.shape(), axis);
      });
      return pick(i[1], with(place, 2, order.at(place))).cast(DType::i64);
    });
  }

  Builder& b_;
  const Call& call_;
  const Tensor& boxes_;
  const Tensor& scores_;
};

}  // namespace

void add_selection(Registry& operators) {
  operators["Compress"] = lower_compress;
  operators["NonMaxSuppression"] = [](Builder& b, const Call& call) {
    b.keep_fp32();
    return Suppression(b, call).lower();
  };
  operators["NonZero"] = lower_non_zero;
  operators["Unique"] = [](Builder& b, const Call& call) {
    b.keep_fp32();
    return lower_unique(b, call);
  };
}

}  // namespace pumice::ops
