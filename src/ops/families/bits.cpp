// Operators on the bits of integers.
#include <bit>

#include "ops/compose.h"
#include "ops/elementwise.h"
#include "ops/families.h"
#include "ops/float_bits.h"

namespace pumice::ops {
namespace {

Results lower_bit_shift(Builder& b, const Call& call) {
  require(call.has("direction"), "the attribute 'direction' is missing");
  const bool is_left = call.choice("direction", {"LEFT", "RIGHT"}) == "LEFT";
  return elementwise(b, {call.input(0), call.input(1)}, [&](const Exprs& x) {
    if (is_left) return shift_left(x[0], x[1]);
    if (!is_signed(x[0].dtype())) return shift_right(x[0], x[1]);
    // A count that is out of range leaves the sign alone.
    const int last = bits_of(x[0].dtype()) - 1;
    return shift_right(x[0], select(x[1] < 0, last, min(x[1], last)));
  });
}

Results lower_bit_cast(Builder& b, const Call& call) {
  b.keep_fp32();  // Every bit counts.
  const Tensor& x = call.input(0);
  const DType to = dtype_from_onnx(call.attribute<int64_t>("to"));
  require(size_of(to) == size_of(x.dtype()), "{} and {} differ in width", x.dtype(), to);
  if (to == x.dtype()) return x;
  return b.map(x.shape(), [&](const Index& i) {
    const Expr bits = is_float(x.dtype()) ? bits_of_float(x(i)) : x(i).cast(unsigned_like(to));
    return (is_float(to) ? float_from_bits(widen(bits), to) : bits).cast(to);
  });
}

/// How Pack and Unpack group codes: as the digits of numbers of `width` bits.
struct Grouping {
  Grouping(Builder& b, const Call& call)
      : radix(call.integer("radix", 0)), size(call.integer("group_size", 1)) {
    require(call.has("bits") != call.has("radix") && call.has("radix") == call.has("group_size"),
            "either bits must be given, or both radix and group_size");
    const int64_t bits = call.integer("bits", 1);
    require(bits >= 1 && bits <= 8, "bits is {}, but must be from 1 to 8", bits);
    if (call.has("bits")) radix = int64_t{1} << bits;
    require(radix >= 2 && radix <= 256 && size >= 1, "radix {} or group_size {} is out of range",
            radix, size);
    Ints values;
    int64_t power = 1;
    for (; std::ssize(values) < size; power *= radix) {
      require(power <= INT64_MAX / radix, "{} digits of radix {} do not fit 63 bits", size, radix);
      values.push_back(power);
    }
    width = static_cast<int>(std::bit_width(static_cast<uint64_t>(power - 1)));
    powers = cast(b, b.constant(Array({size}, values)), width > 32 ? DType::u64 : DType::u32);
  }

  Sym groups(const Sym& codes) const { return (codes + (size - 1)) / size; }
  Sym words(const Sym& codes, int word) const {
    return (groups(codes) * width + (word - 1)) / word;
  }

  int64_t radix;
  int64_t size;
  int width = 0;
  Tensor powers;  ///< Of the radix, in a type that holds a group.
};

/// Reads `axis` as a stream of bits, `from` to an element, and cuts it into `count` of `to` bits.
Tensor recut(Builder& b, const Tensor& x, int axis, int from, int to, const Sym& count) {
  const int overlapping = (to + 2 * from - 2) / from;
  return b.reduce(
      ScalarOp::add, with(x.shape(), axis, count), {overlapping},
      [&](const Index& i, const Index& r) {
        const Sym source = i[axis] * to / from + r[0];
        const Sym offset = source * from - i[axis] * to;
        const Expr bits = select(ir::within(source, x.dim(axis)), x(with(i, axis, source)), 0);
        const auto amount = [&](const Sym& a) { return Expr::index(max(a, 0)).cast(x.dtype()); };
        return low_bits(shift_left(shift_right(bits, amount(-offset)), amount(offset)), to);
      });
}

Results lower_pack(Builder& b, const Call& call) {
  const Tensor& x = call.input(0);
  const int axis = x.axis(call.integer("axis", -1));
  const DType dtype =
      call.has("output_type") ? dtype_from_onnx(call.attribute<int64_t>("output_type")) : DType::u8;
  require(x.dtype() == DType::u8 && (dtype == DType::u8 || dtype == DType::u32),
          "cannot pack {} into {}", x.dtype(), dtype);
  const Grouping grouping(b, call);
  const Syms shape = with(x.shape(), axis, grouping.groups(x.dim(axis)));
  const Tensor groups =
      b.reduce(ScalarOp::add, shape, {grouping.size}, [&](const Index& i, const Index& digit) {
        const Sym source = i[axis] * grouping.size + digit[0];
        const Expr code = select(ir::within(source, x.dim(axis)), x(with(i, axis, source)), 0);
        return code.cast(grouping.powers.dtype()) * grouping.powers(digit);
      });
  const Sym words = grouping.words(x.dim(axis), bits_of(dtype));
  return cast(b, recut(b, groups, axis, grouping.width, bits_of(dtype), words), dtype);
}

Results lower_unpack(Builder& b, const Call& call) {
  const Tensor& x = call.input(0);
  const int axis = x.axis(call.integer("axis", -1));
  require(x.dtype() == DType::u8 || x.dtype() == DType::u32, "cannot unpack {}", x.dtype());
  require_shape(b, call.input(1), {}, "count");
  const Sym count = b.integers(call.input(1))[0];
  const Grouping grouping(b, call);
  const int word = bits_of(x.dtype());
  require_shape(b, x, with(x.shape(), axis, grouping.words(count, word)), "the input");
  const Tensor groups = recut(b, cast(b, x, grouping.powers.dtype()), axis, word, grouping.width,
                              grouping.groups(count));
  return b.map(with(x.shape(), axis, count), [&](const Index& i) {
    const Expr group = groups(with(i, axis, i[axis] / grouping.size));
    const Expr digits = group / grouping.powers({i[axis] % grouping.size});
    return (digits % static_cast<double>(grouping.radix)).cast(DType::u8);
  });
}

}  // namespace

void add_bits(Registry& operators) {
  operators["BitCast"] = lower_bit_cast;
  operators["BitShift"] = elementwise_operator(lower_bit_shift, "X:T Y:T", "direction:s");
  operators["Pack"] = lower_pack;
  operators["Unpack"] = lower_unpack;
}

}  // namespace pumice::ops
