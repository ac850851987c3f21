// Operators that read at indices held in a tensor. Each is checked, unless it is a constant.
#include "base/lists.h"
#include "ops/compose.h"
#include "ops/families.h"
#include "ops/known_indices.h"

namespace pumice::ops {
namespace {

/// The element of `indices` at `position`, as a coordinate along `axis` of `x`.
Expr checked(Builder& b, const Tensor& indices, const Index& position, const Tensor& x, int axis) {
  require<InputError>(x.dim(axis) != 0 || indices.is_empty(),
                      "an index is out of range for an empty axis");
  if (const auto known = known_index(b, indices, position, x.dim(axis))) return *known;
  return Expr::checked_index(indices(position), x.dim(axis));
}

Results lower_gather(Builder& b, const Call& call) {
  const Tensor& x = call.input(0);
  const Tensor& indices = call.input(1);
  const int axis = x.axis(call.integer("axis", 0));
  const size_t after = axis + indices.rank();
  const Syms shape = concatenated(concatenated(sublist(x.shape(), 0, axis), indices.shape()),
                                  sublist(x.shape(), axis + 1, x.rank()));
  return b.map(shape, [&](const Index& i) {
    Exprs source = ir::index_exprs(concatenated(sublist(i, 0, axis), sublist(i, after, i.size())));
    source.insert(source.begin() + axis, checked(b, indices, sublist(i, axis, after), x, axis));
    return x.at(source);
  });
}

Results lower_gather_elements(Builder& b, const Call& call) {
  const Tensor& x = call.input(0);
  const Tensor& indices = call.input(1);
  const int axis = x.axis(call.integer("axis", 0));
  require(indices.rank() == x.rank(), "the indices have rank {}, but the data has rank {}",
          indices.rank(), x.rank());
  for (int other = 0; other < x.rank(); ++other) {
    require(other == axis || b.at_least(x.dim(other), indices.dim(other)),
            "the indices {} are larger than the data {}", indices.shape(), x.shape());
  }
  return b.map(indices.shape(), [&](const Index& i) {
    return x.at(with(ir::index_exprs(i), axis, checked(b, indices, i, x, axis)));
  });
}

Results lower_gather_nd(Builder& b, const Call& call) {
  const Tensor& x = call.input(0);
  const Tensor& indices = call.input(1);
  const int64_t batch = call.integer("batch_dims", 0);
  const int64_t depth = b.fix(indices.dim(-1));
  const int leading = indices.rank() - 1;
  require(batch >= 0 && batch <= leading && batch + depth <= x.rank(),
          "indices {} with {} batch axes do not fit the data {}", indices.shape(), batch,
          x.shape());
  for (int axis = 0; axis < batch; ++axis) {
    require(b.equal(x.dim(axis), indices.dim(axis)), "batch axis {} differs between {} and {}",
            axis, x.shape(), indices.shape());
  }
  const Syms shape = concatenated(sublist(indices.shape(), 0, leading),
                                  sublist(x.shape(), batch + depth, x.rank()));
  return b.map(shape, [&](const Index& i) {
    Exprs source = ir::index_exprs(sublist(i, 0, batch));
    for (int64_t k = 0; k < depth; ++k) {
      const Index position = concatenated(sublist(i, 0, leading), {k});
      source.push_back(checked(b, indices, position, x, static_cast<int>(batch + k)));
    }
    return x.at(concatenated(source, ir::index_exprs(sublist(i, leading, i.size()))));
  });
}

}  // namespace

void add_indexing(Registry& operators) {
  operators["Gather"] = lower_gather;
  operators["GatherElements"] = lower_gather_elements;
  operators["GatherND"] = lower_gather_nd;
}

}  // namespace pumice::ops
