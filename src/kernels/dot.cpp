// Contraction of 8-bit tensors with integer dot products, four terms to an instruction. The codes
// are multiplied as they are, and the zero points x and y come in afterwards:
//
//   sum of (a - x)(b - y) = sum of ab - y * sum of a - x * (sum of b - K * y)
#include <algorithm>

#include "base/integers.h"
#include "base/lists.h"
#include "kernels/bytes.h"
#include "kernels/generators.h"
#include "kernels/register_tile.h"

namespace pumice::kernels {
namespace {

using kir::Op;
using kir::Value;
using kir::Values;

bool applies(Value value, ScalarOp op) {
  const kir::Instruction& x = value.instruction();
  return x.op == Op::apply && x.immediate == static_cast<int>(op);
}

/// The word whose bits from `first` up are the low byte of some value.
struct Origin {
  Value word;
  int64_t first = 0;
};

/// Looks back through the shifts and masks that took a byte out of its word.
Origin origin_of(Value word, int64_t first = 0) {
  const kir::Instruction& x = word.instruction();
  if (x.op == Op::cast && is_integer(word.operand(0).dtype()) &&
      size_of(word.operand(0).dtype()) == 4) {
    return origin_of(word.operand(0), first);
  }
  if (x.operands.size() != 2 || !word.operand(1).is_constant()) return {word, first};
  const int64_t constant = word.operand(1).scalar().integer();
  if (applies(word, ScalarOp::shift_right) && first + constant <= 24)
    return origin_of(word.operand(0), first + constant);
  if (applies(word, ScalarOp::shift_left) && first >= constant)
    return origin_of(word.operand(0), first - constant);
  if (applies(word, ScalarOp::bit_and) && (constant >> first & 0xff) == 0xff)
    return origin_of(word.operand(0), first);
  return {word, first};
}

/// The low bytes of four values, side by side. Mostly that is a word which they were loaded as.
Value word_of(const Values& bytes) {
  const auto operands = [&](size_t i) {
    return map_each(bytes, [&](Value byte) { return byte.operand(i); });
  };
  const auto shares_condition = [&](Value byte) {
    return applies(byte, ScalarOp::select) &&
           byte.operand(0).place() == bytes[0].operand(0).place();
  };
  if (std::ranges::all_of(bytes, shares_condition))
    return select(bytes[0].operand(0), word_of(operands(1)), word_of(operands(2)));

  const Value loaded = origin_of(bytes[0]).word;
  Value packed = bytes[0].builder().number(0, DType::u32);
  bool is_whole = true;
  for (int i = 0; i < bytes_per_word; ++i) {
    const Origin origin = origin_of(bytes[i]);
    is_whole &= origin.word.place() == loaded.place() && origin.first == int64_t{8} * i;
    packed = ((bytes[i].cast(DType::u32) & 0xff) << 8 * i) | packed;
  }
  return is_whole ? loaded.cast(DType::u32) : packed;
}

/// An operand whose codes are made signed: unsigned ones, and their zero point, are lowered by 128.
class SignedBytes {
 public:
  /// `line` gives the point of a row or of a column.
  SignedBytes(Writer& k, CentredBytes bytes, const Traversal& depth,
              std::function<Point(const Sym&)> line)
      : k_(k),
        bytes_(std::move(bytes)),
        depth_(depth),
        line_(std::move(line)),
        offset_(is_signed(bytes_.code.dtype()) ? 0 : 128) {}

  /// Bytes beyond the depth are 0.
  Value operator()(const Sym& line, const Sym& word) const {
    const Values codes = map_each(sequence(0, bytes_per_word), [&](int i) {
      return k_.evaluate_or(bytes_.code, line_(line) + depth_.at(word * bytes_per_word + i),
                            Scalar::from_integer(offset_));
    });
    const Value signs = k_.constant(Scalar::from_integer(offset_ * 0x01010101), DType::u32);
    return kir::apply(ScalarOp::bit_xor, {word_of(codes), signs}).cast(DType::i32);
  }

  bool is_centred() const { return bytes_.zero.is_number(static_cast<double>(offset_)); }

  Value zero(const Sym& line) const {
    if (is_centred()) return k_.number(0, DType::i32);
    return k_.evaluate(bytes_.zero, line_(line)) - static_cast<double>(offset_);
  }

 private:
  Writer& k_;
  CentredBytes bytes_;
  const Traversal& depth_;
  std::function<Point(const Sym&)> line_;
  int64_t offset_;
};

}  // namespace

kir::Kernel dot_kernel(const Task& task, const Contraction& contraction, const Tile& tile) {
  RegisterTile block(task, contraction, tile, Family::dot, DType::i32);
  Writer& k = block.writer();
  const ir::Node& node = task.node;
  const SignedBytes lhs(k, CentredBytes::find(node, node.lhs()).value(), contraction.depth,
                        [&](const Sym& row) { return block.access().row(row); });
  const SignedBytes rhs(k, CentredBytes::find(node, node.rhs()).value(), contraction.depth,
                        [&](const Sym& column) { return block.access().column(column); });

  // A last row and a last column of ones give the sums of b and of a.
  const int64_t width = tile.units_n + 1;
  Values sums((tile.units_m + 1) * width, k.number(0, DType::i32));
  const auto sum = [&](int64_t i, int64_t j) -> Value& { return sums[i * width + j]; };
  const Value ones = k.number(0x01010101, DType::i32);
  block.run(ceil_div(contraction.depth.size(), bytes_per_word), lhs, rhs, sums,
            [&](Values rows, Values columns) {
              if (!lhs.is_centred()) rows.push_back(ones);
              if (!rhs.is_centred()) columns.push_back(ones);
              for (int64_t i = 0; i < std::ssize(rows); ++i) {
                for (int64_t j = 0; j < std::ssize(columns); ++j)
                  sum(i, j) = sum(i, j) + dot(rows[i], columns[j]);
              }
            });

  // Only one of the slices counts K.
  const Value depth =
      select(k.less(block.slice(), 1), k.value(product(extents_of(node.inner))), k.value(0));
  Values results;
  for (int64_t i = 0; i < tile.units_m; ++i) {
    for (int64_t j = 0; j < tile.units_n; ++j) {
      const Value x = lhs.zero(block.row(i));
      const Value y = rhs.zero(block.column(j));
      results.push_back(sum(i, j) - sum(i, tile.units_n) * y -
                        (sum(tile.units_m, j) - depth * y) * x);
    }
  }
  return block.finish(results);
}

}  // namespace pumice::kernels
