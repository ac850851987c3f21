// Operators that pad, repeat, mask or shuffle a tensor.
#include <algorithm>

#include "base/lists.h"
#include "ops/compose.h"
#include "ops/families.h"

namespace pumice::ops {
namespace {

/// Element `i` is that of `x` at `i - before`, or `fill` if there is none.
Tensor shifted(Builder& b, const Tensor& x, const Syms& shape, const Syms& before,
               const Expr& fill) {
  return b.map(shape, [&](Index i) {
    Expr inside = ir::boolean(true);
    for (int axis = 0; axis < x.rank(); ++axis) {
      i[axis] = i[axis] - before[axis];
      inside = inside & ir::within(i[axis], x.dim(axis));
    }
    return select(inside, x(i), fill);
  });
}

/// The element of an axis of `extent` that padding repeats at `position`.
Sym repeated(Builder& b, const std::string& mode, const Sym& position, const Sym& extent) {
  if (mode == "edge" || !b.at_least(extent, 2)) return min(max(position, 0), extent - 1);
  if (mode == "wrap") return position % extent;
  const Sym period = 2 * (extent - 1);
  return min(position % period, period - position % period);
}

Results lower_pad(Builder& b, const Call& call) {
  const Tensor& x = call.input(0);
  const std::vector<int> axes =
      call.has_input(3) ? axes_from(b, call.input(3), x.rank()) : sequence(0, x.rank());
  require_shape(b, call.input(1), {2 * std::ssize(axes)}, "pads");
  const Syms pads = b.integers(call.input(1));
  Syms before(x.rank());
  Syms shape = x.shape();
  for (size_t k = 0; k < axes.size(); ++k) {
    before[axes[k]] = pads[k];
    shape[axes[k]] = x.dim(axes[k]) + pads[k] + pads[axes.size() + k];
  }
  const std::string mode = call.choice("mode", {"constant", "reflect", "edge", "wrap"});
  if (mode == "constant") {
    const bool has_fill = call.has_input(2) && !call.input(2).is_empty();
    return shifted(b, x, shape, before, (has_fill ? scalar_of(call.input(2)) : 0).cast(x.dtype()));
  }
  return b.map(shape, [&](Index i) {
    for (size_t k = 0; k < axes.size(); ++k) {
      const int axis = axes[k];
      if (before[axis] == 0 && shape[axis] == x.dim(axis)) continue;
      // Negative pads crop first, and only what is left is repeated.
      const Sym first = max(-before[axis], 0);
      const Sym kept = x.dim(axis) - first + min(pads[axes.size() + k], 0);
      require(b.at_least(kept, 1) || b.equal(shape[axis], 0), "axis {} has nothing to repeat",
              axis);
      i[axis] = first + repeated(b, mode, i[axis] - max(before[axis], 0), kept);
    }
    return x(i);
  });
}

Results lower_center_crop_pad(Builder& b, const Call& call) {
  const Tensor& x = call.input(0);
  const std::vector<int> axes = axes_attribute(call, x.rank());
  require_shape(b, call.input(1), {std::ssize(axes)}, "the shape");
  const Syms sizes = b.integers(call.input(1));
  Syms before(x.rank());
  Syms shape = x.shape();
  for (size_t k = 0; k < axes.size(); ++k) {
    const Sym growth = sizes[k] - x.dim(axes[k]);
    before[axes[k]] = b.at_least(growth, 0) ? growth / 2 : -(-growth / 2);
    shape[axes[k]] = sizes[k];
  }
  return shifted(b, x, shape, before, 0);
}

Results lower_tile(Builder& b, const Call& call) {
  const Tensor& x = call.input(0);
  require_shape(b, call.input(1), {x.rank()}, "repeats");
  Syms shape = b.integers(call.input(1));
  for (int axis = 0; axis < x.rank(); ++axis) shape[axis] = shape[axis] * x.dim(axis);
  return b.map(shape, [&](Index i) {
    for (int axis = 0; axis < x.rank() && !x.is_empty(); ++axis) i[axis] = i[axis] % x.dim(axis);
    return x(i);
  });
}

Results lower_trilu(Builder& b, const Call& call) {
  const Tensor& x = call.input(0);
  const Syms given = call.has_input(1) ? b.integers(call.input(1)) : Syms(1);
  require(given.size() == 1, "k must be one number, but is {}", given);
  const Sym diagonal = min(max(given[0], -x.dim(-2)), x.dim(-1));
  return b.map(x.shape(), [&](const Index& i) {
    const Sym above = i[x.axis(-1)] - i[x.axis(-2)] - diagonal;
    return select(Expr::nonnegative(call.flag("upper", true) ? above : -above), x(i), 0);
  });
}

int64_t block_size(const Call& call) {
  const int64_t block = call.attribute<int64_t>("blocksize");
  require(block > 0 && block <= INT32_MAX, "blocksize is {}, but must be positive", block);
  require(call.input(0).rank() == 4, "the input must have rank 4, but is {}",
          call.input(0).shape());
  return block;
}

bool has_blocks_outermost(const Call& call) { return call.choice("mode", {"DCR", "CRD"}) == "DCR"; }

Results lower_depth_to_space(Builder& b, const Call& call) {
  const Tensor& x = call.input(0);
  const int64_t block = block_size(call);
  const Sym channels = x.dim(1) / (block * block);
  require(b.equal(channels * (block * block), x.dim(1)),
          "{} channels do not fill blocks of {} by {}", x.dim(1), block, block);
  return b.map({x.dim(0), channels, x.dim(2) * block, x.dim(3) * block}, [&](const Index& i) {
    const Sym place = i[2] % block * block + i[3] % block;
    const Sym channel =
        has_blocks_outermost(call) ? place * channels + i[1] : i[1] * (block * block) + place;
    return x({i[0], channel, i[2] / block, i[3] / block});
  });
}

Results lower_space_to_depth(Builder& b, const Call& call) {
  const Tensor& x = call.input(0);
  const int64_t block = block_size(call);
  require(b.equal(x.dim(2) % block, 0) && b.equal(x.dim(3) % block, 0),
          "the shape {} does not divide into blocks of {} by {}", x.shape(), block, block);
  const Sym height = x.dim(2) / block;
  const Sym width = x.dim(3) / block;
  const Tensor blocks = reshape(b, x, {x.dim(0), x.dim(1), height, block, width, block});
  const auto order =
      has_blocks_outermost(call) ? std::vector{0, 3, 5, 1, 2, 4} : std::vector{0, 1, 3, 5, 2, 4};
  return reshape(b, transpose(b, blocks, order),
                 {x.dim(0), x.dim(1) * block * block, height, width});
}

Results lower_reverse_sequence(Builder& b, const Call& call) {
  const Tensor& x = call.input(0);
  const int time = x.axis(call.integer("time_axis", 0));
  const int batch = x.axis(call.integer("batch_axis", 1));
  require(time + batch == 1, "time_axis and batch_axis must be 0 and 1, in either order");
  require_shape(b, call.input(1), {x.dim(batch)}, "sequence_lens");
  return b.map(x.shape(), [&](const Index& i) {
    const Expr length = checked_nonnegative(call.input(1)({i[batch]}), x.dim(time) + 1);
    const Expr step = Expr::index(i[time]);
    return x.at(with(ir::index_exprs(i), time, select(step < length, length - 1 - step, step)));
  });
}

}  // namespace

void add_rearrangements(Registry& operators) {
  operators["CenterCropPad"] = lower_center_crop_pad;
  operators["DepthToSpace"] = lower_depth_to_space;
  operators["Pad"] = lower_pad;
  operators["ReverseSequence"] = lower_reverse_sequence;
  operators["SpaceToDepth"] = lower_space_to_depth;
  operators["Tile"] = lower_tile;
  operators["Trilu"] = lower_trilu;
}

}  // namespace pumice::ops
