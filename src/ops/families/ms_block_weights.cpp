// ONNX Runtime's operators on weights that are quantized in blocks, to 2, 4 or 8 bits.
#include "base/integers.h"
#include "base/lists.h"
#include "ops/compose.h"
#include "ops/families.h"
#include "ops/float_bits.h"
#include "ops/invoke.h"

namespace pumice::ops {
namespace {

int64_t bits_attribute(const Call& call) {
  const int64_t bits = call.integer("bits", 4);
  require<UnsupportedError>(bits == 2 || bits == 4 || bits == 8, "bits is {}, not 2, 4 or 8", bits);
  return bits;
}

int64_t block_attribute(const Call& call) {
  const int64_t block = call.integer("block_size", 128);
  require(block >= 16 && block <= INT32_MAX && block == ceil_power_of_two(block),
          "block_size is {}, but must be a power of two from 16 up", block);
  return block;
}

/// `x` in `shape`, of which it may be a flatter form.
Tensor shaped(Builder& b, const Tensor& x, const Syms& shape, std::string_view what) {
  if (!b.equal(product(x.shape()), product(shape))) require_shape(b, x, shape, what);
  return reshape(b, x, shape);
}

/// The first `count` codes along the last axis of `bytes`, whose low bits come first.
Tensor unpacked(Builder& b, const Tensor& bytes, int64_t bits, const Sym& count) {
  require(bytes.dtype() == DType::u8, "packed codes must be uint8, not {}", bytes.dtype());
  const int last = bytes.axis(-1);
  const int64_t per_byte = 8 / bits;
  const DType dtype = bits == 2 ? DType::u2 : bits == 4 ? DType::u4 : DType::u8;
  return b.map(with(bytes.shape(), last, count), [&](const Index& i) {
    Expr byte = bytes(with(i, last, i[last] / per_byte));
    if (per_byte == 1) return byte;
    return shift_right(byte, Expr::index(i[last] % per_byte * bits).cast(DType::u8)).cast(dtype);
  });
}

/// Input 3, if there is one, as a zero point for each of `scales`.
OptionalTensor zero_points(Builder& b, const Call& call, const Tensor& scales, int64_t bits) {
  if (!call.has_input(3)) return std::nullopt;
  const Tensor& given = call.input(3);
  if (given.dtype() != DType::u8) return shaped(b, given, scales.shape(), "the zero point");
  const Sym bytes = (scales.dim(-1) * bits + 7) / 8;
  const Syms shape = with(scales.shape(), scales.axis(-1), bytes);
  return unpacked(b, shaped(b, given, shape, "the zero point"), bits, scales.dim(-1));
}

Expr dequantize(const Expr& code, const Expr& zero_point, const Expr& scale) {
  return ((code.cast(DType::f32) - zero_point.cast(DType::f32)) * widen(scale)).cast(scale.dtype());
}

Results lower_mat_mul(Builder& b, const Call& call) {
  refuse_extras(call, 6, {"weight_prepacked"});
  const int64_t depth = call.attribute<int64_t>("K");
  const int64_t columns = call.attribute<int64_t>("N");
  require(depth > 0 && depth <= INT32_MAX && columns > 0, "K is {} and N is {}", depth, columns);
  const int64_t bits = bits_attribute(call);
  const int64_t block = block_attribute(call);
  const int64_t blocks = ceil_div(depth, block);

  const Tensor& bytes = call.input(1);
  if (bytes.rank() == 3) require_shape(b, bytes, {columns, blocks, block * bits / 8}, "B");
  const Tensor codes =
      unpacked(b, shaped(b, bytes, {columns, blocks * block * bits / 8}, "B"), bits, depth);
  const Tensor scales = shaped(b, float_input(call, 2), {columns, blocks}, "the scale");
  const OptionalTensor zeros = zero_points(b, call, scales, bits);
  if (call.has_input(4)) require_shape(b, call.input(4), {depth}, "g_idx");

  const Tensor weights = b.map({depth, columns}, [&](const Index& i) {
    const Exprs at = {Expr::index(i[1]), call.has_input(4)
                                             ? checked_nonnegative(call.input(4)({i[0]}), blocks)
                                             : Expr::index(i[0] / block)};
    return dequantize(codes({i[1], i[0]}), zeros ? zeros->at(at) : 1 << (bits - 1), scales.at(at));
  });
  return add_input(b, invoke(b, "MatMul", {call.input(0), weights}), call, 5);
}

Results lower_gather(Builder& b, const Call& call) {
  const Tensor& data = call.input(0);
  const bool is_packed = data.dtype() == DType::u8;
  require(is_packed || is_narrow(data.dtype()), "the data must be quantized, not {}", data.dtype());
  const int64_t bits = is_packed ? bits_attribute(call) : 0;
  const Tensor codes = is_packed ? unpacked(b, data, bits, data.dim(-1) * (8 / bits)) : data;

  const int axis = codes.axis(call.integer("quantize_axis", 1));
  const int64_t block = block_attribute(call);
  const Tensor& scales = float_input(call, 2);
  require_shape(b, scales, with(codes.shape(), axis, (codes.dim(axis) + (block - 1)) / block),
                "the scale");
  require(!call.has_input(3) || call.input(3).dtype() == data.dtype(),
          "the zero point must be {}, as the data is", data.dtype());
  const OptionalTensor zeros = zero_points(b, call, scales, bits);

  const Tensor table = b.map(codes.shape(), [&](const Index& i) {
    const Index at = with(i, axis, i[axis] / block);
    return dequantize(codes(i), zeros ? (*zeros)(at) : is_packed ? 1 << (bits - 1) : 0, scales(at));
  });
  return invoke(b, "Gather", {table, call.input(1)}, {{"axis", call.integer("gather_axis", 0)}});
}

}  // namespace

void add_ms_block_weights(Registry& operators) {
  operators["com.microsoft::GatherBlockQuantized"] = lower_gather;
  operators["com.microsoft::MatMulNBits"] = lower_mat_mul;
}

}  // namespace pumice::ops
