// What repeated measurements are summed up by, since a few always take far too long.
#pragma once

#include <algorithm>
#include <vector>

namespace pumice::runtime {

/// There must be at least one. Of two in the middle, the larger.
inline double median(std::vector<double> samples) {
  const auto middle = samples.begin() + std::ssize(samples) / 2;
  std::ranges::nth_element(samples, middle);
  return *middle;
}

}  // namespace pumice::runtime
