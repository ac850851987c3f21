// Which elements of a contraction each lane of a subgroup works on.
//
// The driver decides which element of a fragment a lane holds. But a product does not change if K
// is renumbered in both operands alike, or N in B and C alike. We renumber so that a lane's
// elements are consecutive in memory: on NVIDIA, 8 along K over two fragments (one 16-byte load),
// and 4 along N. Activations then need no special layout, and any load can fill a fragment.
#pragma once

#include <functional>
#include <vector>

#include "ir/layout.h"
#include "kir/builder.h"
#include "target/matrix.h"

namespace pumice::kernels {

kir::Type matrix_type(const MatrixUnit& unit, kir::MatrixUse use);
kir::Value zero_accumulator(kir::Builder& k, const MatrixUnit& unit);

class Lanes {
 public:
  /// Fragments along K in one step of the inner loop.
  static constexpr int64_t halves = 2;

  struct Position {
    Sym row;
    Sym column;
  };

  /// The unit's lanes must be known.
  explicit Lanes(const MatrixUnit& unit);

  const LaneLayouts& layouts() const { return layouts_; }

  /// An operand whose component `i` is `element(i)`, rounded to fp16.
  kir::Value fill(kir::MatrixUse use, const std::function<kir::Value(int64_t)>& element) const;

  /// The same in two steps: the components two to a word, and the operand from the first of such
  /// words, which it takes off.
  kir::Values pack(kir::MatrixUse use, const std::function<kir::Value(int64_t)>& element) const;
  kir::Value unpack(kir::MatrixUse use, std::span<const kir::Value>& words) const;

  /// The element that a lane supplies as a component: (m, k) of A and (k, n) of B, with k counted
  /// from the step's start.
  Position a(const Sym& lane, int64_t component, int64_t half) const;
  Position b(const Sym& lane, int64_t component, int64_t half) const;

  /// A lane's results, numbered so that neighbours along N are consecutive: the component that
  /// holds one, and its (m, n).
  int64_t result_component(int64_t result) const;
  Position c(const Sym& lane, const Sym& result) const;

  /// B for a product whose result becomes an A, as it is: its N is numbered as K is in `next_half`.
  Position b_for_chaining(const Sym& lane, int64_t component, int64_t half,
                          int64_t next_half) const;
  /// B and C for fragment `j` of `count` side by side, where B is contiguous along N and not K.
  Position b_along_n(const Sym& lane, int64_t component, int64_t half, int64_t j,
                     int64_t count) const;
  Position c_along_n(const Sym& lane, int64_t component, int64_t j, int64_t count) const;

  /// The rows of C that a lane has a share of, and which of them a component is in.
  int64_t rows_per_lane() const { return row_of(layouts_.c.components() - 1) + 1; }
  int64_t row_of(int64_t component) const;
  /// The lanes that share this lane's columns of C, and its place among them.
  int64_t lanes_per_column() const;
  Sym place_in_column(const Sym& lane) const;
  /// The consecutive columns of C that a lane holds.
  int64_t columns_per_lane() const { return layouts_.c.components() / rows_per_lane(); }
  /// `x` combined over the lanes that share this lane's rows of C.
  kir::Value across_row(ScalarOp op, kir::Value x) const;

  /// The layout of weights [batch, n, k] in which a B fragment is one load for each lane, and the
  /// lanes' loads lie side by side.
  ir::Layout weight_layout() const;

 private:
  /// For each bit of a row or a column as the driver numbers it, its weight as we do.
  using Weights = std::vector<int64_t>;

  static Position locate(const FragmentLayout& layout, const Sym& lane, const Sym& component,
                         const Weights& rows, const Weights& columns);

  int64_t operand_components(kir::MatrixUse use) const {
    return (use == kir::MatrixUse::a ? layouts_.a : layouts_.b).components();
  }

  /// The numbering of N across `count` fragments, and the step from one fragment to the next.
  std::pair<Weights, int64_t> wide_n(int64_t count) const;

  MatrixUnit unit_;
  LaneLayouts layouts_;
  FragmentLayout results_;  // C, with its components renumbered
  Weights m_;
  Weights n_;
  Weights k_;
  int64_t half_weight_ = 1;
};

}  // namespace pumice::kernels
