#include "kernels/traversal.h"

#include "base/lists.h"

namespace pumice::kernels {

Point operator+(Point a, const Point& b) {
  return {concatenated(std::move(a.coordinates), b.coordinates),
          concatenated(std::move(a.conditions), b.conditions)};
}

Traversal::Traversal(ir::Axes axes, ir::Layout order)
    : axes_(std::move(axes)),
      order_(std::move(order)),
      capacity_(ir::to_syms(ir::capacity_of(extents_of(axes_)))),
      padded_(order_.padded(capacity_)),
      size_(product(padded_).constant()) {}

Traversal::Traversal(const ir::Axes& axes)
    : Traversal(axes, ir::Layout::row_major(static_cast<int>(axes.size()))) {}

int64_t Traversal::run_length() const {
  const int axis = order_.innermost_axis(capacity_);
  if (axis < 0) return 1;
  int64_t length = 1;
  for (auto digit = order_.digits().rbegin(); digit != order_.digits().rend(); ++digit) {
    if (digit->axis != axis && capacity_[digit->axis] == 1) continue;
    if (digit->axis != axis || digit->unit != length) break;
    length = digit->count > 0 ? length * digit->count : padded_[axis].constant();
  }
  return length;
}

bool Traversal::is_dynamic() const { return capacity_ != extents_of(axes_); }

Point Traversal::at(const Sym& position) const {
  const Syms index = order_.index_at(position, capacity_);
  Point point = {{}, {size_ - 1 - position}};
  for (size_t i = 0; i < axes_.size(); ++i) {
    point.coordinates.emplace_back(axes_[i].index, index[i]);
    if (padded_[i] != axes_[i].extent) point.conditions.push_back(axes_[i].extent - 1 - index[i]);
  }
  return point;
}

Point Traversal::existing(const Sym& position) const {
  const Syms index = order_.index_at(position % size_, capacity_);
  Point point;
  for (size_t i = 0; i < axes_.size(); ++i) {
    point.coordinates.emplace_back(axes_[i].index, min(index[i], axes_[i].extent - 1));
  }
  return point;
}

Sym Traversal::position() const { return order_.offset(indices_of(axes_), capacity_); }

Syms Traversal::any_exists(const Sym& first, int64_t count) const {
  if (!is_dynamic()) return {};
  // A digit whose stride is a multiple of `count` is the same throughout, and the next one only
  // grows if its period is. Any digit below those may be zero somewhere among the positions.
  Syms least(axes_.size());
  int64_t period = size_;
  for (const ir::Layout::Digit& digit : order_.digits()) {
    if (period != size_ && period % count != 0) break;
    const int64_t values =
        digit.count > 0 ? digit.count : padded_[digit.axis].constant() / digit.unit;
    least[digit.axis] = least[digit.axis] + first % period / (period / values) * digit.unit;
    period /= values;
  }
  Syms conditions;
  for (size_t i = 0; i < axes_.size(); ++i) conditions.push_back(axes_[i].extent - 1 - least[i]);
  return conditions;
}

}  // namespace pumice::kernels
