#include "kernels/lanes.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "base/text.h"
#include "kir/bits.h"

namespace pumice::kernels {
namespace {

/// Gives the column bits among `bits` the next weights, from `next` up.
void number_columns(const std::vector<FragmentBit>& bits, std::vector<int64_t>& weights,
                    int64_t& next) {
  for (const FragmentBit& bit : bits) {
    if (!bit.is_row) weights[bit.bit] = std::exchange(next, next * 2);
  }
}

size_t bits_in(int64_t extent) { return std::countr_zero(static_cast<uint64_t>(extent)); }

}  // namespace

kir::Type matrix_type(const MatrixUnit& unit, kir::MatrixUse use) {
  using enum kir::MatrixUse;
  return {use == accumulator ? DType::f32 : DType::f16,
          static_cast<int>(use == a ? unit.k : unit.n),
          static_cast<int>(use == b ? unit.k : unit.m), use};
}

kir::Value zero_accumulator(kir::Builder& k, const MatrixUnit& unit) {
  return matrix(matrix_type(unit, kir::MatrixUse::accumulator), {k.number(0, DType::f32)});
}

Lanes::Lanes(const MatrixUnit& unit)
    : unit_(unit),
      layouts_(unit.lanes.value()),
      results_(layouts_.c),
      n_(bits_in(unit.n)),
      k_(bits_in(unit.k)) {
  while (m_.size() < bits_in(unit.m)) m_.push_back(int64_t{1} << m_.size());

  number_columns(layouts_.a.component_bits, k_, half_weight_);
  int64_t next = half_weight_ * halves;
  number_columns(layouts_.a.lane_bits, k_, next);

  next = 1;
  number_columns(layouts_.c.component_bits, n_, next);
  number_columns(layouts_.c.lane_bits, n_, next);
  std::stable_partition(results_.component_bits.begin(), results_.component_bits.end(),
                        [](FragmentBit bit) { return !bit.is_row; });
}

Lanes::Position Lanes::locate(const FragmentLayout& layout, const Sym& lane, const Sym& component,
                              const Weights& rows, const Weights& columns) {
  Position position;
  const auto add_bits = [&](const std::vector<FragmentBit>& bits, const Sym& number) {
    for (size_t i = 0; i < bits.size(); ++i) {
      Sym& coordinate = bits[i].is_row ? position.row : position.column;
      coordinate = coordinate +
                   number / (int64_t{1} << i) % 2 * (bits[i].is_row ? rows : columns)[bits[i].bit];
    }
  };
  add_bits(layout.lane_bits, lane);
  add_bits(layout.component_bits, component);
  return position;
}

Lanes::Position Lanes::a(const Sym& lane, int64_t component, int64_t half) const {
  const auto [m, k] = locate(layouts_.a, lane, component, m_, k_);
  return {m, k + half * half_weight_};
}

Lanes::Position Lanes::b(const Sym& lane, int64_t component, int64_t half) const {
  const auto [k, n] = locate(layouts_.b, lane, component, k_, n_);
  return {k + half * half_weight_, n};
}

int64_t Lanes::result_component(int64_t result) const {
  const std::vector<FragmentBit>& driver = layouts_.c.component_bits;
  int64_t component = 0;
  for (size_t i = 0; i < driver.size(); ++i) {
    const auto place = std::ranges::find(driver, results_.component_bits[i]) - driver.begin();
    component += result / (int64_t{1} << i) % 2 * (int64_t{1} << place);
  }
  return component;
}

Lanes::Position Lanes::c(const Sym& lane, const Sym& result) const {
  return locate(results_, lane, result, m_, n_);
}

kir::Value Lanes::fill(kir::MatrixUse use,
                       const std::function<kir::Value(int64_t)>& element) const {
  kir::Values components;
  for (int64_t i = 0; i < operand_components(use); ++i) {
    components.push_back(element(i).cast(DType::f16));
  }
  return matrix(matrix_type(unit_, use), components);
}

kir::Values Lanes::pack(kir::MatrixUse use,
                        const std::function<kir::Value(int64_t)>& element) const {
  kir::Values words;
  for (int64_t i = 0; i < operand_components(use); i += 2) {
    const kir::Value low = element(i).cast(DType::f16);
    words.push_back(kir::vector({low, element(i + 1).cast(DType::f16)}).bitcast({DType::u32}));
  }
  return words;
}

kir::Value Lanes::unpack(kir::MatrixUse use, std::span<const kir::Value>& words) const {
  const kir::Value operand =
      fill(use, [&](int64_t i) { return words[i / 2].bitcast(kir::two_halves)[i % 2]; });
  words = words.subspan(operand_components(use) / 2);
  return operand;
}

Lanes::Position Lanes::b_for_chaining(const Sym& lane, int64_t component, int64_t half,
                                      int64_t next_half) const {
  const auto [k, n] = locate(layouts_.b, lane, component, k_, k_);
  return {k + half * half_weight_, n + next_half * half_weight_};
}

std::pair<Lanes::Weights, int64_t> Lanes::wide_n(int64_t count) const {
  Weights weights(n_.size());
  int64_t step = 1;
  number_columns(layouts_.b.component_bits, weights, step);
  int64_t next = step * count;
  number_columns(layouts_.b.lane_bits, weights, next);
  return {weights, step};
}

Lanes::Position Lanes::b_along_n(const Sym& lane, int64_t component, int64_t half, int64_t j,
                                 int64_t count) const {
  const auto [weights, step] = wide_n(count);
  const auto [k, n] = locate(layouts_.b, lane, component, k_, weights);
  return {k + half * half_weight_, n + j * step};
}

Lanes::Position Lanes::c_along_n(const Sym& lane, int64_t component, int64_t j,
                                 int64_t count) const {
  const auto [weights, step] = wide_n(count);
  const auto [m, n] = locate(layouts_.c, lane, component, m_, weights);
  return {m, n + j * step};
}

int64_t Lanes::row_of(int64_t component) const {
  int64_t row = 0;
  const std::vector<FragmentBit>& bits = layouts_.c.component_bits;
  for (size_t i = bits.size(); i-- > 0;) {
    if (bits[i].is_row) row = 2 * row + component / (int64_t{1} << i) % 2;
  }
  return row;
}

int64_t Lanes::lanes_per_column() const {
  return int64_t{1} << std::ranges::count(layouts_.c.lane_bits, true, &FragmentBit::is_row);
}

Sym Lanes::place_in_column(const Sym& lane) const {
  Sym place = 0;
  for (size_t i = layouts_.c.lane_bits.size(); i-- > 0;) {
    if (layouts_.c.lane_bits[i].is_row) place = place * 2 + lane / (int64_t{1} << i) % 2;
  }
  return place;
}

kir::Value Lanes::across_row(ScalarOp op, kir::Value x) const {
  for (size_t i = 0; i < layouts_.c.lane_bits.size(); ++i) {
    if (!layouts_.c.lane_bits[i].is_row) x = kir::apply(op, {x, shuffle_xor(x, int64_t{1} << i)});
  }
  return x;
}

ir::Layout Lanes::weight_layout() const {
  constexpr int n_axis = 1;
  constexpr int k_axis = 2;
  std::vector<ir::Layout::Digit> digits = {
      {0}, {n_axis, unit_.n}, {k_axis, unit_.k * halves}, {k_axis, half_weight_, halves}};
  for (const auto* bits : {&layouts_.b.lane_bits, &layouts_.b.component_bits}) {
    for (auto bit = bits->rbegin(); bit != bits->rend(); ++bit) {
      digits.push_back({bit->is_row ? k_axis : n_axis, (bit->is_row ? k_ : n_)[bit->bit], 2});
    }
  }
  return ir::Layout(std::move(digits), message("coopmat:{}x{}", unit_.n, unit_.k));
}

}  // namespace pumice::kernels
