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
  if (call.has("value_int")) return {{}, Ints{call.attribute<int64_t>("value_int")}};
  if (call.has("value_float")) return {{}, floats({call.attribute<double>("value_float")})};
  if (call.has("value_ints"))
    return {{std::ssize(call.ints("value_ints"))}, call.ints("value_ints")};
  if (call.has("value_floats")) {
    const auto& values = call.attribute<std::vector<double>>("value_floats");
    return {{std::ssize(values)}, floats(values)};
  }
  require<UnsupportedError>(call.has("value"), "only dense, numeric constants are supported");
  return call.attribute<Array>("value");
}

Results lower_constant_of_shape(Builder& b, const Call& call) {
  const Array value = call.has("value") ? call.attribute<Array>("value") : Array(DType::f32, {1});
  const Expr fill = scalar_of(b.constant(value));
  return b.map(b.integers(call.input(0)), [&](const Index&) { return fill; });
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
  if (is_float(start.dtype())) {
    const double span = read_real(b.contents(limit), 0) - read_real(b.contents(start), 0);
    require(span / step < 0x1p62, "the range is too large");
    return static_cast<int64_t>(std::max(std::ceil(span / step), 0.0));
  }
  const Sym span = (b.integers(limit)[0] - b.integers(start)[0]) * (step > 0 ? 1 : -1);
  const auto stride = static_cast<int64_t>(std::min(std::abs(step), 0x1p62));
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

}  // namespace

void add_generators(Registry& operators) {
  operators["Constant"] = [](Builder& b, const Call& call) {
    return b.constant(constant_value(call));
  };
  operators["ConstantOfShape"] = lower_constant_of_shape;
  operators["Range"] = lower_range;
  operators["Shape"] = lower_shape;
  operators["Size"] = lower_size;
}

}  // namespace pumice::ops
