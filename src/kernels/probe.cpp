#include "kernels/probe.h"

#include <array>

#include "base/lists.h"
#include "base/text.h"
#include "kernels/lanes.h"
#include "kernels/writer.h"

namespace pumice::kernels {
namespace {

using kir::MatrixUse;
using kir::Value;

constexpr std::array uses = {MatrixUse::a, MatrixUse::b, MatrixUse::accumulator};

/// Loads matrices whose elements are their own positions, and writes out what each lane got.
kir::Kernel layout_kernel(const Target& target, const MatrixUnit& unit) {
  const int64_t lanes = target.subgroup_size;
  kir::Builder k({1, lanes, lanes}, dialect_of(target));
  const auto report = kir::Buffer::output(k, "report", DType::f32);
  int64_t reported = 0;
  for (const MatrixUse use : uses) {
    const kir::Type type = matrix_type(unit, use);
    const int64_t count = int64_t{type.rows} * type.columns;
    const int64_t pitch = use == MatrixUse::b ? type.rows : type.columns;
    const Sym first = k.lane() * (count / lanes);
    kir::Values positions;
    for (int64_t i = 0; i < count / lanes; ++i) {
      const Sym at = first + i;
      const Sym position = use == MatrixUse::b ? at % pitch * type.columns + at / pitch : at;
      positions.push_back(k.value(position).cast(DType::f32));
    }
    const auto source = kir::Buffer::shared(k, message("source{}", reported), type.dtype, count);
    source.store(first, positions);
    k.barrier();
    const Value loaded = source.load_matrix(type, 0, pitch);
    for (int64_t i = 0; i < count / lanes; ++i) positions[i] = loaded[i].cast(DType::f32);
    report.store(first + reported, positions);
    reported += count;
  }
  return k.finish();
}

// Small integers with no symmetry, so that the product is exact and any mix-up changes it.
Sym sample_a(const Sym& m, const Sym& k) { return (m * 5 + k * 3 + m * k) % 37; }
Sym sample_b(const Sym& k, const Sym& n) { return (k * 7 + n * 2 + k * n) % 41; }

/// One step of the fragment kernel.
kir::Kernel product_kernel(const Target& target, const MatrixUnit& unit) {
  const Lanes lanes(unit);
  kir::Builder k({1, target.subgroup_size, target.subgroup_size}, dialect_of(target));
  const auto fill = [&](MatrixUse use, int64_t half) {
    const bool is_a = use == MatrixUse::a;
    return lanes.fill(use, [&](int64_t i) {
      const auto [row, column] = is_a ? lanes.a(k.lane(), i, half) : lanes.b(k.lane(), i, half);
      return k.value(is_a ? sample_a(row, column) : sample_b(row, column)).cast(DType::f32);
    });
  };
  Value sum = zero_accumulator(k, unit);
  for (int64_t half = 0; half < Lanes::halves; ++half) {
    sum = mma(fill(MatrixUse::a, half), fill(MatrixUse::b, half), sum);
  }
  const auto product = kir::Buffer::output(k, "product", DType::f32);
  for (int64_t i = 0; i < lanes.layouts().c.components(); ++i) {
    const auto [m, n] = lanes.c(k.lane(), i);
    product.store(m * unit.n + n, {sum[lanes.result_component(i)]});
  }
  return k.finish();
}

bool is_right(const std::vector<float>& product, const MatrixUnit& unit) {
  for (int64_t i = 0; i < unit.m * unit.n; ++i) {
    int64_t sum = 0;
    for (int64_t k = 0; k < Lanes::halves * unit.k; ++k) {
      sum += sample_a(i / unit.n, k).constant() * sample_b(k, i % unit.n).constant();
    }
    if (product[i] != static_cast<float>(sum)) return false;
  }
  return true;
}

}  // namespace

std::optional<LaneLayouts> probe_lanes(const Target& target, const RunProbe& run) {
  MatrixUnit unit = target.matrix.value();
  const int64_t total = unit.m * unit.k + unit.k * unit.n + unit.m * unit.n;
  const auto held = map_each(run(layout_kernel(target, unit), total), [](float position) {
    return position >= 0 && position < 4096 ? static_cast<int64_t>(position) : -1;
  });
  std::vector<FragmentLayout> layouts;
  std::span<const int64_t> rest = held;
  for (const MatrixUse use : uses) {
    const kir::Type type = matrix_type(unit, use);
    const size_t count = static_cast<size_t>(type.rows) * type.columns;
    const auto layout = fit_fragment_layout(rest.first(count), target.subgroup_size, type.columns);
    if (!layout) return std::nullopt;
    layouts.push_back(*layout);
    rest = rest.subspan(count);
  }
  unit.lanes = {layouts[0], layouts[1], layouts[2]};
  return is_right(run(product_kernel(target, unit), unit.m * unit.n), unit) ? unit.lanes
                                                                            : std::nullopt;
}

}  // namespace pumice::kernels
