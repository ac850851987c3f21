// The pieces that many operators are composed of.
#pragma once

#include <functional>
#include <vector>

#include "ops/call.h"

namespace pumice::ops {

/// The shape that NumPy's broadcasting gives, or a ModelError.
Syms broadcast_shapes(Builder& b, const Syms& x, const Syms& y);
/// Throws ModelError unless `tensor` broadcasts to `shape` and adds nothing to it.
void require_broadcasts_to(Builder& b, const Tensor& tensor, const Syms& shape);
/// Throws ModelError unless the tensor, which the message calls `what`, has this shape.
void require_shape(Builder& b, const Tensor& tensor, const Syms& shape, std::string_view what);

/// `x` with axes of 1 after its own, so that it broadcasts to `rank` axes from `axis` on.
Tensor aligned_at(Builder& b, const Tensor& x, int axis, int rank);

/// `function` of the elements of `inputs`, broadcast together.
Tensor elementwise(Builder& b, const Tensors& inputs,
                   const std::function<Expr(const Exprs&)>& function);
Tensor cast(Builder& b, const Tensor& x, DType dtype);
Tensor filled(Builder& b, const Syms& shape, const Expr& value);
/// Input `i` of the call, or a ModelError unless it holds floats.
const Tensor& float_input(const Call& call, size_t i);

Tensor reshape(Builder& b, const Tensor& x, const Syms& shape);
/// Axis `i` of the result is axis `order[i]` of `x`.
Tensor transpose(Builder& b, const Tensor& x, const std::vector<int>& order);
Tensor concat(Builder& b, const Tensors& parts, int axis);
/// A vector of int64.
Tensor from_integers(Builder& b, const Syms& elements);

/// Combines `term(index into shape)` over `axes`, which are kept with extent 1.
Tensor reduce_axes(Builder& b, ScalarOp op, const Syms& shape, const std::vector<int>& axes,
                   const Builder::Element& term);
/// The same for the mean, in at least fp32 if it is of floats.
Tensor mean_over_axes(Builder& b, const Syms& shape, const std::vector<int>& axes,
                      const Builder::Element& term);
/// `x` without `axes`, which have extent 1.
Tensor drop_axes(Builder& b, const Tensor& x, const std::vector<int>& axes);

/// The elements of an integer tensor that must be known now.
Ints fixed_integers(Builder& b, const Tensor& tensor);
/// Axes from a tensor, each once and made nonnegative.
std::vector<int> axes_from(Builder& b, const Tensor& tensor, int rank);
/// The same from the attribute "axes"; every axis if it is absent.
std::vector<int> axes_attribute(const Call& call, int rank);
/// The only element of `tensor`.
Expr scalar_of(const Tensor& tensor);

/// `index` as an int32 below `extent`. Any other, negative ones too, makes the run fail.
Expr checked_nonnegative(const Expr& index, const Sym& extent);
/// The whole number `x` as the nearest value of the integer type `dtype`.
Expr saturate(const Expr& x, DType dtype);

/// `index` with one coordinate replaced.
template <class T>
std::vector<T> with(std::vector<T> index, int axis, const std::type_identity_t<T>& coordinate) {
  index[axis] = coordinate;
  return index;
}

}  // namespace pumice::ops
