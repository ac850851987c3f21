// DequantizePacked: the block formats of GGUF files, except those that need a large codebook.
#include <algorithm>
#include <array>

#include "ops/compose.h"
#include "ops/families.h"
#include "ops/float_bits.h"

namespace pumice::ops {
namespace {

/// The fields of one block, at byte offsets. Integers come as int32.
class Block {
 public:
  Block(Builder& b, const Tensor& bytes, Sym start)
      : b_(b), bytes_(bytes), start_(std::move(start)) {}

  Expr byte(const Sym& offset) const { return bytes_({start_ + offset}).cast(DType::i32); }
  Expr signed_byte(const Sym& offset) const {
    return byte(offset).cast(DType::i8).cast(DType::i32);
  }

  Expr real(const Sym& offset, DType dtype = DType::f16) const {
    Expr bits = Expr::number(0, DType::u32);
    for (int k = 0; k < bits_of(dtype) / 8; ++k)
      bits = bits | shift_left(byte(offset + k).cast(DType::u32), 8 * k);
    return float_from_bits(bits, dtype);
  }

  /// Code `j` of `bits` bits. Each run of `run` bytes holds its first codes in its lowest bits.
  Expr code(const Sym& offset, int64_t bits, int64_t run, const Sym& j) const {
    const int64_t planes = 8 / bits;
    const Expr holder = byte(offset + j / (run * planes) * run + j % run);
    return low_bits(shift_right(holder, Expr::index(j / run % planes * bits)),
                    static_cast<int>(bits));
  }

  Expr look_up(const std::vector<int32_t>& table, const Expr& index) const {
    return b_.constant(Array({std::ssize(table)}, table)).at({index});
  }

 private:
  Builder& b_;
  const Tensor& bytes_;
  Sym start_;
};

Expr scaled(const Expr& scale, const Expr& code) { return scale * code.cast(DType::f32); }

Expr nonlinear(const Block& x, const Expr& code) {
  return x.look_up({-127, -104, -83, -65, -49, -35, -22, -10, 1, 13, 25, 38, 53, 69, 89, 113},
                   code);
}

/// Twice the value of a 4-bit float.
Expr doubled_fp4(const Block& x, const Expr& code) {
  return x.look_up({0, 1, 2, 3, 4, 6, 8, 12, 0, -1, -2, -3, -4, -6, -8, -12}, code);
}

Expr five_bits(const Block& x, int64_t offset, const Sym& j) {
  return x.code(offset + 4, 4, 16, j) + x.code(offset, 1, 1, j) * 16;
}

/// Q4_K and Q5_K have a 6-bit scale and a 6-bit minimum for each 32 codes.
Expr with_scale_and_minimum(const Block& x, const Expr& code, const Sym& j) {
  const auto six_bits = [&](int64_t which) {
    const Expr first = x.byte(4 + 4 * which + j / 32 % 4);
    const Expr low = x.code(12, 4, 4, 4 * which + j / 32 % 4);
    return select(Expr::nonnegative(127 - j), first & 63, low + shift_right(first, 6) * 16);
  };
  return scaled(scaled(x.real(0), six_bits(0)), code) - scaled(x.real(2), six_bits(1));
}

Expr q2_k(const Block& x, const Sym& j) {
  const Expr scales = x.byte(j / 16);
  return scaled(scaled(x.real(80), scales & 15), x.code(16, 2, 32, j)) -
         scaled(x.real(82), shift_right(scales, 4));
}

Expr q3_k(const Block& x, const Sym& j) {
  const Expr scale = x.code(96, 4, 8, j / 16) + x.code(104, 2, 4, j / 16) * 16 - 32;
  return scaled(scaled(x.real(108), scale), x.code(32, 2, 32, j) + x.code(0, 1, 32, j) * 4 - 4);
}

Expr q6_k(const Block& x, const Sym& j) {
  const Expr code = x.code(0, 4, 64, j) + x.code(128, 2, 32, j) * 16 - 32;
  return scaled(scaled(x.real(208), x.signed_byte(192 + j / 16)), code);
}

Expr iq4_xs(const Block& x, const Sym& j) {
  const Expr scale = x.code(4, 4, 1, j / 32) + x.code(2, 2, 1, j / 32) * 16 - 32;
  return scaled(scaled(x.real(0), scale), nonlinear(x, x.code(8, 4, 16, j)));
}

/// Ternary digits of fractions, in runs of 32, 16 and 4 bytes.
Expr tq1_0(const Block& x, const Sym& j) {
  const auto digit = [&](int64_t offset, int64_t run, const Sym& k) {
    const Expr power = x.look_up({1, 3, 9, 27, 81}, Expr::index(max(k, 0) / run % 5));
    return shift_right(((x.byte(offset + k % run) * power) & 255) * 3, 8) - 1;
  };
  const Expr late =
      select(Expr::nonnegative(239 - j), digit(32, 16, j - 160), digit(48, 4, j - 240));
  return scaled(x.real(52), select(Expr::nonnegative(159 - j), digit(0, 32, j), late));
}

Expr mxfp4(const Block& x, const Sym& j) {
  const Expr exponent = x.byte(0);
  const Expr bits =
      select(exponent < 2, shift_left(1 << 21, exponent), shift_left(exponent - 1, 23));
  return scaled(float_from_bits(bits.cast(DType::u32), DType::f32),
                doubled_fp4(x, x.code(1, 4, 16, j)));
}

/// The scales have 4 bits of exponent and 3 of mantissa, and read as fp16 once shifted.
Expr nvfp4(const Block& x, const Sym& j) {
  const Expr bits = select(equal(x.byte(j / 16), 127), 0, x.byte(j / 16) & 127);
  const Expr scale = float_from_bits(shift_left(bits, 7).cast(DType::u32), DType::f16) * 128;
  return scaled(scale, doubled_fp4(x, x.code(4, 4, 8, j)));
}

struct Format {
  std::string_view name;
  int64_t elements;
  int64_t bytes;
  Expr (*element)(const Block& x, const Sym& j);
};

// clang-format off
constexpr auto formats = std::to_array<Format>({
    {"gguf:q1_0", 128, 18, [](const Block& x, const Sym& j) {
       return scaled(x.real(0), x.code(2, 1, 1, j) * 2 - 1); }},
    {"gguf:q2_0", 64, 18, [](const Block& x, const Sym& j) {
       return scaled(x.real(0), x.code(2, 2, 1, j) - 1); }},
    {"gguf:q4_0", 32, 18, [](const Block& x, const Sym& j) {
       return scaled(x.real(0), x.code(2, 4, 16, j) - 8); }},
    {"gguf:q4_1", 32, 20, [](const Block& x, const Sym& j) {
       return scaled(x.real(0), x.code(4, 4, 16, j)) + x.real(2); }},
    {"gguf:q5_0", 32, 22, [](const Block& x, const Sym& j) {
       return scaled(x.real(0), five_bits(x, 2, j) - 16); }},
    {"gguf:q5_1", 32, 24, [](const Block& x, const Sym& j) {
       return scaled(x.real(0), five_bits(x, 4, j)) + x.real(2); }},
    {"gguf:q8_0", 32, 34, [](const Block& x, const Sym& j) {
       return scaled(x.real(0), x.signed_byte(2 + j)); }},
    {"gguf:q8_1", 32, 36, [](const Block& x, const Sym& j) {
       return scaled(x.real(0), x.signed_byte(4 + j)); }},
    {"gguf:q2_k", 256, 84, q2_k},
    {"gguf:q3_k", 256, 110, q3_k},
    {"gguf:q4_k", 256, 144, [](const Block& x, const Sym& j) {
       return with_scale_and_minimum(x, x.code(16, 4, 32, j), j); }},
    {"gguf:q5_k", 256, 176, [](const Block& x, const Sym& j) {
       return with_scale_and_minimum(x, x.code(48, 4, 32, j) + x.code(16, 1, 32, j) * 16, j); }},
    {"gguf:q6_k", 256, 210, q6_k},
    {"gguf:q8_k", 256, 292, [](const Block& x, const Sym& j) {
       return scaled(x.real(0, DType::f32), x.signed_byte(4 + j)); }},
    {"gguf:iq4_nl", 32, 18, [](const Block& x, const Sym& j) {
       return scaled(x.real(0), nonlinear(x, x.code(2, 4, 16, j))); }},
    {"gguf:iq4_xs", 256, 136, iq4_xs},
    {"gguf:tq1_0", 256, 54, tq1_0},
    {"gguf:tq2_0", 256, 66, [](const Block& x, const Sym& j) {
       return scaled(x.real(64), x.code(0, 2, 32, j) - 1); }},
    {"gguf:mxfp4", 32, 17, mxfp4},
    {"gguf:nvfp4", 64, 36, nvfp4},
});
// clang-format on

Results lower_dequantize_packed(Builder& b, const Call& call) {
  const Tensor& x = call.input(0);
  const auto& name = call.attribute<std::string>("format");
  const auto* format = std::ranges::find(formats, name, &Format::name);
  require<UnsupportedError>(format != formats.end(), "the format '{}' is not supported", name);
  const Syms shape = ir::to_syms(call.attribute<Ints>("shape"));
  require(!shape.empty() && shape.back() % format->elements == 0,
          "rows of the shape {} are not whole blocks of {}", shape, format->elements);
  const DType dtype = dtype_from_onnx(call.integer("output_dtype", 1));
  require(x.dtype() == DType::u8 && is_float(dtype), "cannot decode {} to {}", x.dtype(), dtype);
  const Sym blocks = product(shape) / format->elements;
  require_shape(b, x, {blocks * format->bytes}, "the input");
  const Tensor y = b.map({blocks, format->elements}, [&](const Index& i) {
    return format->element(Block(b, x, i[0] * format->bytes), i[1]).cast(dtype);
  });
  return reshape(b, y, shape);
}

}  // namespace

void add_block_formats(Registry& operators) {
  operators["DequantizePacked"] = lower_dequantize_packed;
}

}  // namespace pumice::ops
