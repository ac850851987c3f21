// The order of a tensor's elements in memory.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "base/sym.h"

namespace pumice::ir {

/// A position in memory is a number whose digits are parts of the logical index. NHWC has four
/// digits, each a whole axis. NC[p=4]HW has five: N, C / 4, H, W, C % 4.
class Layout {
 public:
  /// `index[axis] / unit % count`. Each axis has one leading digit, whose count is 0: it takes
  /// what the others leave.
  struct Digit {
    int axis;
    int64_t unit = 1;
    int64_t count = 0;

    Fingerprint fingerprint() const { return Fingerprint::of(axis, unit, count); }
    bool operator==(const Digit&) const = default;
  };

  /// A back end's own "name:data", written after an axis. All others only preserve it.
  struct Extension {
    int axis;
    std::string text;

    Fingerprint fingerprint() const { return Fingerprint::of(axis, text); }
    bool operator==(const Extension&) const = default;
  };

  /// The layout of a scalar.
  Layout() = default;
  /// Any digits, outermost first. A back end names an order of its own with an `extension`, which
  /// goes with the last axis. Throws LayoutError unless they cover each axis exactly once.
  explicit Layout(std::vector<Digit> digits, std::string extension = "");

  static Layout row_major(int rank);
  /// Whole axes, outermost first.
  static Layout ordered(std::span<const int> axes);
  /// Row-major, but with `axis` innermost.
  static Layout with_innermost(int rank, int axis);
  /// This with `count` consecutive elements of a whole axis moved innermost.
  Layout packed(int axis, int64_t count) const;
  /// This with one more extension.
  Layout extended(int axis, std::string text) const;

  int rank() const { return rank_; }
  const std::vector<Digit>& digits() const { return digits_; }
  const std::vector<Extension>& extensions() const { return extensions_; }

  /// `extents`, each rounded up to the whole packs that memory holds.
  Syms padded(std::span<const Sym> extents) const;
  /// The position of an element, and the element at a position. The latter may be padding.
  Sym offset(std::span<const Sym> index, std::span<const Sym> extents) const;
  Syms index_at(const Sym& offset, std::span<const Sym> extents) const;
  /// The axis along which neighbours in memory differ, or -1 if there is only one element.
  int innermost_axis(std::span<const Sym> extents) const;

  Fingerprint fingerprint() const { return Fingerprint::of(digits_, extensions_); }
  bool operator==(const Layout&) const = default;

 private:
  Syms digit_counts(std::span<const Sym> extents) const;

  int rank_ = 0;
  std::vector<Digit> digits_;
  std::vector<Extension> extensions_;
};

/// In ONNX's letters, such as "NC[p=32]HW". For a value's own letters, see ir/notation.h.
std::string to_string(const Layout& layout);

}  // namespace pumice::ir
