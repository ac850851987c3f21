// Numbering the points of a node's axes, so that threads can share them out.
#pragma once

#include <vector>

#include "ir/graph.h"

namespace pumice::kernels {

/// Values for some of a node's axes.
struct Point {
  std::vector<std::pair<Sym, Sym>> coordinates;  ///< Each variable, and its value.
  /// All nonnegative if the point exists, and is not padding or beyond the end.
  Syms conditions;
};

/// The point that has the coordinates of both.
Point operator+(Point a, const Point& b);

/// An order of the points of `axes`. It is laid out for their largest extents, so that positions
/// turn into coordinates by dividing by constants; at smaller sizes it has holes.
class Traversal {
 public:
  Traversal(ir::Axes axes, ir::Layout order);
  /// In row-major order.
  explicit Traversal(const ir::Axes& axes);

  const ir::Axes& axes() const { return axes_; }
  /// Positions, holes included.
  int64_t size() const { return size_; }
  /// Consecutive positions that run along one axis.
  int64_t run_length() const;
  bool is_dynamic() const;

  Point at(const Sym& position) const;
  /// The same where that exists, and some other point that does where it does not. For loads whose
  /// results are then never used, this is cheaper than a guard.
  Point existing(const Sym& position) const;
  /// The position of the point that the axes' own variables name.
  Sym position() const;
  /// Conditions that fail only if no point exists among the `count` positions from `first`, which
  /// is a multiple of `count`.
  Syms any_exists(const Sym& first, int64_t count) const;

 private:
  ir::Axes axes_;
  ir::Layout order_;
  Syms capacity_;
  Syms padded_;
  int64_t size_;
};

}  // namespace pumice::kernels
