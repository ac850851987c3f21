#include "target/matrix.h"

#include <bit>

namespace pumice {

std::optional<FragmentLayout> fit_fragment_layout(std::span<const int64_t> held, int64_t lanes,
                                                  int64_t columns) {
  const size_t count = held.size();
  if (!std::has_single_bit(count) || !std::has_single_bit(static_cast<uint64_t>(lanes)) ||
      !std::has_single_bit(static_cast<uint64_t>(columns)) || held[0] != 0) {
    return std::nullopt;
  }
  for (size_t slot = 1; slot < count; ++slot) {
    const size_t lowest_bit = slot & (~slot + 1);
    if (held[slot] != held[lowest_bit] + held[slot - lowest_bit]) return std::nullopt;
  }

  const int column_bits = std::countr_zero(static_cast<uint64_t>(columns));
  FragmentLayout layout;
  uint64_t covered = 0;
  for (size_t slot = 1; slot < count; slot *= 2) {
    const auto position = static_cast<uint64_t>(held[slot]);
    if (!std::has_single_bit(position)) return std::nullopt;
    covered |= position;
    const int bit = std::countr_zero(position);
    auto& bits = slot < count / lanes ? layout.component_bits : layout.lane_bits;
    bits.push_back(bit < column_bits ? FragmentBit{false, bit}
                                     : FragmentBit{true, bit - column_bits});
  }
  return covered == count - 1 ? std::optional(layout) : std::nullopt;
}

}  // namespace pumice
