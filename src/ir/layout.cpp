#include "ir/layout.h"

#include <algorithm>

#include "base/error.h"
#include "base/lists.h"

namespace pumice::ir {
namespace {

using Digit = Layout::Digit;

bool is_leading(const Digit& digit) { return digit.count == 0; }

/// Whether the digits of `axis`, from the smallest unit up, follow each other with no gap.
bool covers(std::vector<Digit> digits, int axis) {
  std::erase_if(digits, [&](const Digit& digit) { return digit.axis != axis; });
  std::ranges::sort(digits, {}, &Digit::unit);
  int64_t unit = 1;
  for (const Digit& digit : digits) {
    if (digit.unit != unit || unit < 1) return false;
    unit *= digit.count;
  }
  return unit == 0;
}

}  // namespace

Layout::Layout(std::vector<Digit> digits, std::string extension)
    : rank_(static_cast<int>(std::ranges::count_if(digits, is_leading))),
      digits_(std::move(digits)) {
  for (const Digit& digit : digits_) {
    require<LayoutError>(digit.axis >= 0 && digit.axis < rank_ && covers(digits_, digit.axis),
                         "a layout of rank {} does not hold axis {} exactly once", rank_,
                         digit.axis);
  }
  if (!extension.empty()) extensions_.push_back({rank_ - 1, std::move(extension)});
}

Layout Layout::row_major(int rank) { return ordered(sequence(0, rank)); }

Layout Layout::ordered(std::span<const int> axes) {
  return Layout(map_each(axes, [](int axis) { return Digit{axis}; }));
}

Layout Layout::with_innermost(int rank, int axis) {
  std::vector<int> axes = sequence(0, rank);
  std::stable_partition(axes.begin(), axes.end(), [&](int other) { return other != axis; });
  return ordered(axes);
}

Layout Layout::packed(int axis, int64_t count) const {
  if (count == 1) return *this;
  std::vector<Digit> digits = digits_;
  for (Digit& digit : digits) digit.unit *= digit.axis == axis ? count : 1;
  digits.push_back({axis, 1, count});
  Layout result(std::move(digits));
  result.extensions_ = extensions_;
  return result;
}

Layout Layout::extended(int axis, std::string text) const {
  Layout result = *this;
  result.extensions_.push_back({axis, std::move(text)});
  return result;
}

Syms Layout::digit_counts(std::span<const Sym> extents) const {
  return map_each(digits_, [&](const Digit& digit) {
    return is_leading(digit) ? (extents[digit.axis] + (digit.unit - 1)) / digit.unit : digit.count;
  });
}

Syms Layout::padded(std::span<const Sym> extents) const {
  const Syms counts = digit_counts(extents);
  Syms result(rank_, 1);
  for (size_t i = 0; i < counts.size(); ++i) {
    result[digits_[i].axis] = result[digits_[i].axis] * counts[i];
  }
  return result;
}

Sym Layout::offset(std::span<const Sym> index, std::span<const Sym> extents) const {
  const Syms values = map_each(digits_, [&](const Digit& digit) {
    const Sym units = index[digit.axis] / digit.unit;
    return is_leading(digit) ? units : units % digit.count;
  });
  return flatten(values, digit_counts(extents));
}

Syms Layout::index_at(const Sym& offset, std::span<const Sym> extents) const {
  const Syms values = unflatten(offset, digit_counts(extents));
  Syms index(rank_);
  for (size_t i = 0; i < values.size(); ++i) {
    index[digits_[i].axis] = index[digits_[i].axis] + values[i] * digits_[i].unit;
  }
  return index;
}

int Layout::innermost_axis(std::span<const Sym> extents) const {
  const Syms counts = digit_counts(extents);
  for (size_t i = counts.size(); i-- > 0;) {
    if (counts[i] != 1) return digits_[i].axis;
  }
  return -1;
}

}  // namespace pumice::ir
