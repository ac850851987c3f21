// Operators that make a tensor out of attributes and sizes.
#include <algorithm>
#include <cmath>

#include "base/lists.h"
#include "ops/compose.h"
#include "ops/families.h"

namespace pumice::ops {
namespace {

Array constant_value(const Call& call) {
  const auto floats = [](const std::vector<double>& values) {
    return std::vector<float>(values.begin(), values.end());
  };
  if (call.has("value_int")) return {Shape(), Ints{call.attribute<int64_t>("value_int")}};
  if (call.has("value_float")) return {Shape(), floats({call.attribute<double>("value_float")})};
  if (call.has("value_ints"))
    return {{std::ssize(call.ints("value_ints"))}, call.ints("value_ints")};
  if (call.has("value_floats")) {
    const auto& values = call.attribute<std::vector<double>>("value_floats");
    return {{std::ssize(values)}, floats(values)};
  }
  if (call.has("sparse_value")) return call.attribute<Array>("sparse_value");
  require<UnsupportedError>(call.has("value"), "only numeric constants are supported");
  return call.attribute<Array>("value");
}

Results lower_constant_of_shape(Builder& b, const Call& call) {
  const Array value = call.has("value") ? call.attribute<Array>("value") : Array(DType::f32, {1});
  const Expr fill = scalar_of(b.constant(value));
  return filled(b, b.integers(call.input(0)), fill);
}

Results lower_shape(Builder& b, const Call& call) {
  const Tensor& x = call.input(0);
  const auto bound = [&](int64_t axis) {
    return std::clamp<int64_t>(axis < 0 ? axis + x.rank() : axis, 0, x.rank());
  };
  const int64_t start = bound(call.integer("start", 0));
  const int64_t end = std::max(start, bound(call.integer("end", x.rank())));
  return from_integers(b, sublist(x.shape(), start, end));
}

Results lower_size(Builder& b, const Call& call) {
  return reshape(b, from_integers(b, {product(call.input(0).shape())}), {});
}

Sym range_length(Builder& b, const Tensor& start, const Tensor& limit, const Tensor& delta) {
  const double step = read_real(b.contents(delta), 0);
  require(step != 0, "the step is zero");
  if (is_float(start.dtype()) && !b.is_constant(limit) && step == 1 &&
      read_real(b.contents(start), 0) == 0) {
    // A length that was cast to float stays symbolic.
    const Tensor count = elementwise(
        b, {limit}, [](const Exprs& x) { return (-floor(-widen(x[0]))).cast(DType::i64); });
    const Sym length = b.integers(count)[0];
    return b.at_least(length, 1) ? length : 0;
  }
  if (is_float(start.dtype())) {
    const double span = read_real(b.contents(limit), 0) - read_real(b.contents(start), 0);
    require(span / step < 0x1p62, "the range is too large");
    return static_cast<int64_t>(std::max(std::ceil(span / step), 0.0));
  }
  const Sym span = (b.integers(limit)[0] - b.integers(start)[0]) * (step > 0 ? 1 : -1);
  const int64_t stride =
      std::abs(std::max(read_element(b.contents(delta), 0).integer(), -INT64_MAX));
  return b.at_least(span, 1) ? (span - 1) / stride + 1 : 0;
}

Results lower_range(Builder& b, const Call& call) {
  const Expr start = scalar_of(call.input(0));
  require(scalar_of(call.input(1)).dtype() == start.dtype(), "start and limit differ in type");
  const Expr delta = widen(scalar_of(call.input(2)));
  const Sym length = range_length(b, call.input(0), call.input(1), call.input(2));
  return b.map({length}, [&](const Index& i) {
    return (widen(start) + Expr::index(i[0]).cast(delta.dtype()) * delta).cast(start.dtype());
  });
}

Results lower_eye_like(Builder& b, const Call& call) {
  const Tensor& x = call.input(0);
  require(x.rank() == 2, "the input must be a matrix, but its shape is {}", x.shape());
  const DType dtype =
      call.has("dtype") ? dtype_from_onnx(call.attribute<int64_t>("dtype")) : x.dtype();
  const int64_t diagonal = std::clamp<int64_t>(call.integer("k", 0), -INT32_MAX, INT32_MAX);
  return b.map(x.shape(),
               [&](const Index& i) { return ir::within(i[1] - i[0] - diagonal, 1).cast(dtype); });
}

Results lower_one_hot(Builder& b, const Call& call) {
  const Tensor& indices = call.input(0);
  const Tensor& values = call.input(2);
  require(product(call.input(1).shape()) == 1, "depth must be one number, but its shape is {}",
          call.input(1).shape());
  require_shape(b, values, {2}, "values");
  const Sym depth = b.integers(cast(b, call.input(1), DType::i64))[0];
  const int axis = normalize_axis(call.integer("axis", -1), indices.rank() + 1);
  const bool is_narrow = size_of(indices.dtype()) < 4 || indices.dtype() == DType::i32;
  const DType whole = is_narrow ? DType::i32 : DType::i64;
  const bool counts_back =
      !call.flag("negative_is_off") && (is_signed(indices.dtype()) || is_float(indices.dtype()));
  Syms shape = indices.shape();
  shape.insert(shape.begin() + axis, depth);
  return b.map(shape, [&](const Index& i) {
    const Expr index =
        indices(concatenated(sublist(i, 0, axis), sublist(i, axis + 1, i.size()))).cast(whole);
    const auto is = [&](const Sym& position) {
      return equal(index, Expr::index(position).cast(whole));
    };
    return select(is(i[axis]) | (is(i[axis] - depth) & ir::boolean(counts_back)), values({1}),
                  values({0}));
  });
}

}  // namespace

void add_generators(Registry& operators) {
  operators["Constant"] = [](Builder& b, const Call& call) {
    return b.constant(constant_value(call));
  };
  operators["ConstantOfShape"] = lower_constant_of_shape;
  operators["EyeLike"] = lower_eye_like;
  operators["OneHot"] = lower_one_hot;
  operators["Range"] = lower_range;
  operators["Shape"] = lower_shape;
  operators["Size"] = lower_size;
}

}  // namespace pumice::ops
