// Operators that write at indices held in a tensor. Each destination gathers what is sent to it, so
// the results are the same on every run, and of several replacements the last one wins.
#include "base/lists.h"
#include "ops/compose.h"
#include "ops/families.h"
#include "ops/sorting.h"
#include "ops/steps.h"

namespace pumice::ops {
namespace {

/// Every destination looks at every update, unless there are more updates than the first number
/// and that takes more looks than the second. Then the updates are sorted by destination.
constexpr int64_t few_updates = 32;
constexpr int64_t few_looks = int64_t{1} << 20;

/// What arrives at each destination, when elements move along one axis to their int32 `targets`.
class Arrivals {
 public:
  Arrivals(Builder& b, Tensor targets, int axis, Sym destinations)
      : b_(b), targets_(std::move(targets)), axis_(axis), destinations_(std::move(destinations)) {}

  /// Where the last arrival comes from; negative if there is none.
  Tensor last_source() {
    const Tensor sources =
        b_.map(targets_.shape(), [&](const Index& i) { return Expr::index(i[axis_]); });
    if (is_small(sources)) return combine_directly(ScalarOp::max, sources);
    return at_segment_ends(sorted().order, Expr::index(-1));
  }

  /// The arriving `values`, combined by `op`. The targets broadcast to their shape.
  Tensor combine(ScalarOp op, const Tensor& values) {
    if (is_small(values)) return combine_directly(op, values);
    const Tensor in_order = take_along(b_, values, sorted().order, axis_);
    return at_segment_ends(prefix_scan(b_, op, in_order, axis_, sorted().targets),
                           identity_of(op, values.dtype()));
  }

  Tensor count() { return combine(ScalarOp::add, filled(b_, targets_.shape(), Expr::index(1))); }

 private:
  struct Sorted {
    Tensor order;
    Tensor targets;
    Tensor last;  ///< For each destination, the last place in `targets` that names it, or -1.
  };

  Syms at_destinations(const Tensor& x) const { return with(x.shape(), axis_, destinations_); }

  bool is_small(const Tensor& values) const {
    return values.dim(axis_).range().hi <= few_updates ||
           product(values.shape()).range().hi <= few_looks / destinations_.range().hi;
  }

  Tensor combine_directly(ScalarOp op, const Tensor& values) {
    return b_.reduce(op, at_destinations(values), {values.dim(axis_)},
                     [&](const Index& i, const Index& r) {
                       const Index source = with(i, axis_, r[0]);
                       return select(equal(targets_.broadcast(source), Expr::index(i[axis_])),
                                     values(source), identity_of(op, values.dtype()));
                     });
  }

  const Sorted& sorted() {
    if (sorted_) return *sorted_;
    const Tensor keys = stored(b_, targets_.shape(), targets_);
    const Tensor order = argsort(b_, keys, axis_);
    const Tensor targets = stored(b_, keys.shape(), take_along(b_, keys, order, axis_));
    const Tensor last = stored(b_, at_destinations(keys), [&](const Index& i) {
      const Expr own = Expr::index(i[axis_]);
      const auto target = [&](const Expr& place) { return along(targets, i, axis_, place); };
      const Expr end =
          partition_point(keys.dim(axis_), [&](const Expr& place) { return target(place) <= own; });
      return select(equal(target(max(end - 1, 0)), own), end - 1, -1);
    });
    return sorted_.emplace(Sorted{order, targets, last});
  }

  Tensor at_segment_ends(const Tensor& x, const Expr& otherwise) {
    const Tensor& last = sorted().last;
    return b_.map(at_destinations(x), [&](const Index& i) {
      const Expr place = last.broadcast(i);
      return select(place < 0, otherwise, along(x, i, axis_, max(place, 0)));
    });
  }

  Builder& b_;
  Tensor targets_;
  int axis_;
  Sym destinations_;
  std::optional<Sorted> sorted_;
};

/// Wide enough that the sum behind a mean does not wrap, where there is such a type.
DType sum_type(DType dtype) {
  return is_integer(dtype) && size_of(dtype) < 8 ? DType::i64 : widened(dtype);
}

/// The mean of `own` and `count` others. That of integers rounds down.
Expr mean_of(const Expr& own, const Expr& others, const Expr& count) {
  const Expr sum = own.cast(others.dtype()) + others;
  const Expr divisor = (count + 1).cast(sum.dtype());
  if (!is_signed(sum.dtype())) return sum / divisor;
  return sum / divisor - (sum % divisor < 0).cast(sum.dtype());
}

/// The new element of `data` at an index that updates can reach.
Builder::Element updated_element(Builder& b, const Tensor& data, Arrivals arrivals,
                                 const Tensor& updates, int axis, const std::string& reduction) {
  if (reduction == "none") {
    return [=, sources = arrivals.last_source()](const Index& i) {
      const Expr source = sources.broadcast(i);
      return select(source < 0, data(i), along(updates, i, axis, max(source, 0)));
    };
  }
  if (reduction == "mean") {
    require(data.dtype() != DType::boolean, "bools have no mean");
    const Tensor sums = arrivals.combine(ScalarOp::add, cast(b, updates, sum_type(data.dtype())));
    return [=, counts = arrivals.count()](const Index& i) {
      return mean_of(data(i), sums(i), counts.broadcast(i)).cast(data.dtype());
    };
  }
  const ScalarOp op = reduction == "add"   ? ScalarOp::add
                      : reduction == "mul" ? ScalarOp::mul
                      : reduction == "max" ? ScalarOp::max
                                           : ScalarOp::min;
  const DType dtype = data.dtype() == DType::boolean ? DType::u32 : widened(data.dtype());
  return [=, totals = arrivals.combine(op, cast(b, updates, dtype))](const Index& i) {
    return Expr::apply(op, {data(i).cast(dtype), totals(i)}).cast(data.dtype());
  };
}

/// Sends each update along `axis` to its target. On other axes they may cover only a corner.
Tensor scatter(Builder& b, const Tensor& data, const Tensor& targets, const Tensor& updates,
               int axis, const std::string& reduction) {
  require(updates.dtype() == data.dtype(), "type mismatch: the data is {}, but the updates are {}",
          data.dtype(), updates.dtype());
  if (updates.is_empty()) return data;
  require<InputError>(!data.is_empty(), "an index is out of range for an empty axis");
  const Builder::Element updated =
      updated_element(b, data, {b, targets, axis, data.dim(axis)}, updates, axis, reduction);
  return b.map(data.shape(), [&](const Index& i) {
    Expr is_covered = ir::boolean(true);
    for (int other = 0; other < data.rank(); ++other) {
      if (other == axis || b.equal(updates.dim(other), data.dim(other))) continue;
      is_covered = is_covered & Expr::nonnegative(updates.dim(other) - 1 - i[other]);
    }
    return select(is_covered, updated(i), data(i));
  });
}

std::string reduction_of(const Call& call) {
  return call.choice("reduction", {"none", "add", "mul", "max", "min", "mean"});
}

Results lower_scatter_elements(Builder& b, const Call& call) {
  const Tensor& data = call.input(0);
  const Tensor& indices = call.input(1);
  const int axis = data.axis(call.integer("axis", 0));
  require(indices.rank() == data.rank(), "the indices have rank {}, but the data has rank {}",
          indices.rank(), data.rank());
  require_shape(b, call.input(2), indices.shape(), "the updates");
  for (int other = 0; other < data.rank(); ++other) {
    require(other == axis || b.at_least(data.dim(other), indices.dim(other)),
            "the indices {} are larger than the data {}", indices.shape(), data.shape());
  }
  const Tensor targets = b.map(indices.shape(), [&](const Index& i) {
    return Expr::checked_index(indices(i), data.dim(axis));
  });
  return scatter(b, data, targets, call.input(2), axis, reduction_of(call));
}

/// The indexed axes are merged into one, along which whole slices move.
Results lower_scatter_nd(Builder& b, const Call& call) {
  const Tensor& data = call.input(0);
  const Tensor& indices = call.input(1);
  const int64_t depth = b.fix(indices.dim(-1));
  require(depth <= data.rank(), "indices {} do not fit the data {}", indices.shape(), data.shape());
  const Syms leading = sublist(indices.shape(), 0, indices.rank() - 1);
  const Syms slice = sublist(data.shape(), depth, data.rank());
  require_shape(b, call.input(2), concatenated(leading, slice), "the updates");

  const Tensor targets = b.map(leading, [&](const Index& i) {
    Expr target = Expr::index(0);
    for (int64_t k = 0; k < depth; ++k) {
      target = target * Expr::index(data.dim(k)) +
               Expr::checked_index(indices(concatenated(i, {k})), data.dim(k));
    }
    return target;
  });
  const Sym count = product(leading);
  const Sym destinations = product(sublist(data.shape(), 0, depth));
  const Tensor result =
      scatter(b, reshape(b, data, concatenated({destinations}, slice)),
              reshape(b, targets, concatenated({count}, Syms(slice.size(), 1))),
              reshape(b, call.input(2), concatenated({count}, slice)), 0, reduction_of(call));
  return reshape(b, result, data.shape());
}

Results lower_tensor_scatter(Builder& b, const Call& call) {
  const Tensor& cache = call.input(0);
  const Tensor& update = call.input(1);
  const int axis = cache.axis(call.integer("axis", -2));
  require(axis != 0, "the axis cannot be that of the batch");
  const Sym& capacity = cache.dim(axis);
  const Sym& length = update.dim(axis);
  require_shape(b, update, with(cache.shape(), axis, length), "the update");
  require(b.at_least(capacity, length), "the update {} is longer than the cache {}", update.shape(),
          cache.shape());
  if (call.has_input(2)) require_shape(b, call.input(2), {cache.dim(0)}, "write_indices");
  const bool wraps = call.choice("mode", {"linear", "circular"}) == "circular";
  if (update.is_empty()) return cache;

  const auto wrapped = [&](const Expr& position) {
    const Expr modulus = Expr::index(capacity).cast(position.dtype());
    return ((position % modulus + modulus) % modulus).cast(DType::i32);
  };
  return b.map(cache.shape(), [&](const Index& i) {
    const Expr start = call.has_input(2) ? call.input(2)({i[0]}) : Expr::index(0);
    const Expr here = Expr::index(i[axis]);
    const Expr source = wraps ? wrapped(here - wrapped(start))
                              : here - checked_nonnegative(start, capacity - length + 1);
    const Expr nearest = min(max(source, 0), Expr::index(length - 1));
    return select(equal(source, nearest), along(update, i, axis, nearest), cache(i));
  });
}

Syms unpooled_shape(Builder& b, const Call& call) {
  const Tensor& x = call.input(0);
  if (call.has_input(2)) return b.integers(call.input(2));
  const Ints& kernel = call.attribute<Ints>("kernel_shape");
  const size_t count = kernel.size();
  const Ints strides = call.ints("strides", Ints(count, 1));
  const Ints pads = call.ints("pads", Ints(2 * count, 0));
  require(x.shape().size() == count + 2 && strides.size() == count && pads.size() == 2 * count,
          "kernel_shape {}, strides {} and pads {} do not fit the input {}", kernel, strides, pads,
          x.shape());
  Syms shape = x.shape();
  for (size_t k = 0; k < count; ++k) {
    require(kernel[k] > 0 && strides[k] > 0, "kernel_shape and strides must be positive");
    shape[k + 2] = (shape[k + 2] - 1) * strides[k] + kernel[k] - pads[k] - pads[count + k];
  }
  return shape;
}

Results lower_max_unpool(Builder& b, const Call& call) {
  const Tensor& x = call.input(0);
  require_shape(b, call.input(1), x.shape(), "the indices");
  const Syms shape = unpooled_shape(b, call);
  require(shape.size() == x.shape().size(), "the output {} and the input {} differ in rank", shape,
          x.shape());
  const Tensor zeros = filled(b, shape, Expr::number(0, x.dtype()));
  const Tensor targets = b.map(x.shape(), [&](const Index& i) {
    return checked_nonnegative(call.input(1)(i), product(shape));
  });
  const auto flat = [&](const Tensor& t) { return reshape(b, t, {product(t.shape())}); };
  return reshape(b, scatter(b, flat(zeros), flat(targets), flat(x), 0, "none"), shape);
}

}  // namespace

void add_scatter(Registry& operators) {
  operators["MaxUnpool"] = lower_max_unpool;
  operators["Scatter"] = lower_scatter_elements;
  operators["ScatterElements"] = lower_scatter_elements;
  operators["ScatterND"] = lower_scatter_nd;
  operators["TensorScatter"] = lower_tensor_scatter;
}

}  // namespace pumice::ops
