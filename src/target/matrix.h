// A device's cooperative matrices, and which lane of a subgroup holds which of their elements.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

namespace pumice {

/// Where one bit of a lane's or a component's number goes in the position of an element.
struct FragmentBit {
  bool is_row;
  int bit;

  bool operator==(const FragmentBit&) const = default;
};

/// The spread of one matrix (a fragment) over a subgroup. Vulkan leaves it to the driver; on those
/// we know, each bit of the lane and of the component is one bit of the row or of the column.
struct FragmentLayout {
  std::vector<FragmentBit> lane_bits;  ///< Lowest first.
  std::vector<FragmentBit> component_bits;

  int64_t components() const { return int64_t{1} << component_bits.size(); }
  bool operator==(const FragmentLayout&) const = default;
};

/// Finds the layout from `held[lane * components + component] = row * columns + column`.
/// Gives nothing unless it is a permutation of bits, with no element held twice.
std::optional<FragmentLayout> fit_fragment_layout(std::span<const int64_t> held, int64_t lanes,
                                                  int64_t columns);

struct LaneLayouts {
  FragmentLayout a;  ///< m rows, k columns
  FragmentLayout b;  ///< k rows, n columns
  FragmentLayout c;  ///< m rows, n columns
};

/// C[m, n] += A[m, k] * B[k, n] across one subgroup, with fp16 operands and fp32 sums.
struct MatrixUnit {
  int64_t m;
  int64_t n;
  int64_t k;
  /// Known once a probe on the device has found and checked them.
  std::optional<LaneLayouts> lanes;
};

}  // namespace pumice
