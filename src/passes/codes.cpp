#include "passes/codes.h"

#include <algorithm>

#include "base/lists.h"
#include "base/narrow.h"
#include "base/text.h"
#include "ir/walk.h"
#include "kernels/bytes.h"
#include "passes/patterns.h"

namespace pumice::passes {
namespace {

using ir::Expr;
using Digit = ir::Layout::Digit;

constexpr int word_bits = 32;
/// Words in the widest load.
constexpr int64_t vector_words = 4;
/// Fewer weights than this are not worth the arithmetic of unpacking them.
constexpr int64_t min_weights = 4096;

bool is_code(DType dtype) { return is_small_integer(dtype) || is_narrow(dtype); }

int64_t count_of(const Syms& shape) { return product(shape).range().hi; }

/// The order of words whose codes are in `layout`, along the last axis of which they run. Where a
/// fragment's lane reads two halves of a step, they become neighbours, and so one load.
ir::Layout word_layout(const ir::Layout& layout, int64_t per_word) {
  const int depth = layout.rank() - 1;
  if (layout.extensions().empty()) {
    return ir::Layout::row_major(layout.rank()).packed(depth, vector_words);
  }
  std::vector<Digit> digits;
  std::optional<Digit> half;
  for (Digit digit : layout.digits()) {
    const bool follows_leading =
        !digits.empty() && digits.back().axis == depth && digits.back().count == 0;
    if (digit.axis == depth) {
      if (digit.count > 0 && digit.unit < per_word) continue;
      digit.unit = std::max<int64_t>(digit.unit / per_word, 1);
    }
    if (follows_leading && digit.axis == depth && digit.unit == 1 && !half) {
      half = digit;
    } else {
      digits.push_back(digit);
    }
  }
  if (half) digits.push_back(*half);
  return ir::Layout(std::move(digits), message("coopmat:{}bit", word_bits / per_word));
}

/// The first bit of a word's code number `i`. Neighbours that fill a fragment lie 16 bits apart:
/// see kernels::decode_pair.
Sym bit_of(const Sym& i, int bits, const ir::Layout& layout) {
  return layout.extensions().empty() ? i * bits : i % 2 * (word_bits / 2) + i / 2 * bits;
}

Expr shifted(ScalarOp op, const Expr& word, const Sym& count) {
  return Expr::apply(op, {word, Expr::index(count).cast(DType::u32)});
}

}  // namespace

/// A zero point serves at least 16 weights, and a byte holds at most 4.
bool loads_codes(const ir::Graph& graph, const Expr& expr, int64_t weights) {
  return weights >= min_weights &&
         std::ranges::any_of(ir::loads_in({&expr, 1}), [&](const Expr& load) {
           return is_code(load.dtype()) &&
                  count_of(graph.values[load.value()].type.shape) * 8 >= weights;
         });
}

std::optional<Expr> CodePacker::pack_operand(const ir::Node& node, const Expr& operand,
                                             const ir::Layout& layout) {
  if (auto bytes = kernels::CentredBytes::find(node, operand)) {
    bytes->code = pack_codes(node, bytes->code, ir::boolean(true), layout);
    return bytes->expression();
  }
  const Syms shape = WeightPositions(node).shape();
  // A depthwise convolution has few weights, and reads them along its batch.
  if ((shape[1] == 1 && shape[0] != 1) || !loads_codes(graph_, operand, count_of(shape)))
    return std::nullopt;
  within_operand_.clear();
  // Filling a fragment rounds to fp16 anyway.
  const bool fills_fragments = !layout.extensions().empty();
  const Expr weight = fills_fragments ? without_casts(operand).cast(operand.dtype()) : operand;
  return pack_within(node, weight, ir::boolean(true), layout);
}

/// Replaces the largest parts of `expr` that are still codes. They exist only where `guard` holds.
Expr CodePacker::pack_within(const ir::Node& node, const Expr& expr, const Expr& guard,
                             const ir::Layout& layout) {
  const Fingerprint key = Fingerprint::of(expr, guard);
  if (const auto found = within_operand_.find(key); found != within_operand_.end())
    return found->second;
  if (!loads_codes(graph_, expr, count_of(WeightPositions(node).shape()))) return expr;
  if (is_code(expr.dtype())) return within_operand_[key] = pack_codes(node, expr, guard, layout);
  ir::Exprs args = expr.args();
  const bool guards = expr.is(ScalarOp::select) && args[0].is_positional();
  for (size_t i = 0; i < args.size(); ++i) {
    const Expr own = guards && i > 0 ? guard & (i == 1 ? args[0] : !args[0]) : guard;
    args[i] = pack_within(node, args[i], own, layout);
  }
  return within_operand_[key] = expr.with_args(std::move(args));
}

Expr CodePacker::pack_codes(const ir::Node& node, const Expr& codes, const Expr& guard,
                            const ir::Layout& layout) {
  const WeightPositions positions(node);
  const Expr guarded = select(guard, codes, 0);
  const auto code_at = [&](const Syms& at) { return positions.at(guarded, at); };
  const Expr read =
      is_small_integer(codes.dtype())
          ? pack(node, codes.dtype(), positions.shape(), layout, code_at, positions.own())
          : reorder_weights(graph_, node, guarded, codes.dtype(), layout, packings_);
  if (guard.is_number(1)) note_if_whole(codes, read);
  return read;
}

Expr CodePacker::pack(const ir::Node& reader, DType dtype, const Syms& shape,
                      const ir::Layout& layout, const CodeAt& code_at, const Syms& position) {
  const int bits = code_bits(dtype);
  const int64_t per_word = word_bits / bits;
  const auto with_last = [](Syms index, const Sym& last) {
    index.back() = last;
    return index;
  };
  const Syms words = with_last(shape, (shape.back() + (per_word - 1)) / per_word);
  const ir::ValueId id = graph_.add({.type = {DType::u32, words, word_layout(layout, per_word),
                                              Storage::buffer, words.size() == 3 ? "GOI" : ""},
                                     .is_prepacked = true});

  ir::Node packing = {.axes = ir::make_axes("i", words), .sources = reader.sources};
  const Syms index = indices_of(packing.axes);
  Expr word = Expr::number(0, DType::u32);
  for (int64_t i = 0; i < per_word; ++i) {
    const Expr code = code_at(with_last(index, index.back() * per_word + i));
    word = word | shifted(ScalarOp::shift_left, code.cast(DType::u32) & ((1 << bits) - 1),
                          bit_of(i, bits, layout));
  }
  packing.stores = {{id, index, word}};
  packings_.push_back(std::move(packing));

  const Expr load =
      Expr::load(id, DType::u32, ir::index_exprs(with_last(position, position.back() / per_word)));
  return shifted(ScalarOp::shift_right, load, bit_of(position.back() % per_word, bits, layout))
      .cast(dtype);
}

/// If `codes` is all of a value, with a variable for each axis, then `read` serves any load of it.
void CodePacker::note_if_whole(const Expr& codes, const Expr& read) {
  if (codes.kind() != Expr::Kind::load) return;
  const Syms index = ir::index_syms(codes.args()).value_or(Syms());
  const Syms& shape = graph_.values[codes.value()].type.shape;
  const auto spans = [](const Sym& coordinate, const Sym& extent) {
    const Atom* atom = coordinate.atom();
    return atom != nullptr && atom->kind == Atom::Kind::index && atom->extent == extent;
  };
  const Syms used = ir::variables_in({&read, 1});
  if (std::ranges::equal(index, shape, spans) && std::ranges::is_permutation(index, used)) {
    packed_.emplace(codes.value(), Packed{index, read});
  }
}

Expr CodePacker::redirected(const ir::Node& reader, const Expr& expr) {
  if (expr.kind() != Expr::Kind::load || !is_code(expr.dtype()) || !is_fixed_[expr.value()])
    return expr;
  const ir::ValueId id = expr.value();
  const Syms shape = graph_.values[id].type.shape;
  if (!packed_.contains(id)) {
    if (!is_narrow_integer(expr.dtype()) || count_of(shape) < min_weights) return expr;
    const Syms index = indices_of(ir::make_axes("t", shape));
    const auto code_at = [&](const Syms& at) {
      return select(ir::within(at.back(), shape.back()),
                    Expr::load(id, expr.dtype(), ir::index_exprs(at)), 0);
    };
    const ir::Layout rows = ir::Layout::row_major(static_cast<int>(shape.size()));
    packed_.emplace(id, Packed{index, pack(reader, expr.dtype(), shape, rows, code_at, index)});
  }
  return ir::substitute(packed_.at(id).element, packed_.at(id).index, expr.args());
}

std::vector<ir::Node> CodePacker::finish() && {
  for (ir::Node& node : graph_.nodes) {
    const auto holds_codes = [&](ir::ValueId id) { return is_code(graph_.values[id].type.dtype); };
    if (is_fixed_[node.stores[0].value] || std::ranges::none_of(node.inputs(), holds_codes))
      continue;
    node.rewrite(ir::Rewriter([&](const Expr& expr) { return redirected(node, expr); }));
  }
  return std::move(packings_);
}

}  // namespace pumice::passes
