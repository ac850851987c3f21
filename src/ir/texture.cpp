#include "ir/texture.h"

#include <algorithm>

#include "base/error.h"

namespace pumice::ir {
namespace {

/// The positions that the digits after the last leading one cover.
int64_t pack_size(const Layout& layout) {
  int64_t size = 1;
  for (const Layout::Digit& digit : layout.digits())
    size = digit.count == 0 ? 1 : size * digit.count;
  return size;
}

/// For each axis of an image, the layout's digits that count along it, outermost first. The width
/// is counted in elements here.
struct Counter {
  Syms values;
  Syms counts;
};

std::array<Counter, 3> counters(const Layout& layout, std::span<const Sym> index,
                                std::span<const Sym> shape, Storage storage) {
  invariant(storage != Storage::buffer && has_texels(layout), "{} in a {} has no texels", layout,
            storage);
  const Syms padded = layout.padded(shape);
  const int last_axis = storage == Storage::texture2d ? 1 : 2;
  std::array<Counter, 3> result;
  int leading_left = layout.rank();
  for (const auto& [axis, unit, count] : layout.digits()) {
    if (count == 0) --leading_left;
    Counter& counter = result.at(std::min(leading_left, last_axis));
    counter.values.push_back(count == 0 ? index[axis] / unit : index[axis] / unit % count);
    counter.counts.push_back(count == 0 ? padded[axis] / unit : count);
  }
  return result;
}

}  // namespace

bool fits_in_texel(DType dtype) { return size_of(dtype) <= 4; }

bool has_texels(const Layout& layout) { return pack_size(layout) % texel_lanes == 0; }

int texel_axis(const Layout& layout) {
  if (!has_texels(layout)) return -1;
  const Layout::Digit& last = layout.digits().back();
  return last.unit == 1 && last.count % texel_lanes == 0 ? last.axis : -1;
}

int64_t filled_lanes(const Layout& layout, std::span<const Sym> shape) {
  const int axis = texel_axis(layout);
  return axis >= 0 && shape[axis] == 1 ? 1 : texel_lanes;
}

Texels image_extents(const Layout& layout, std::span<const Sym> stored_shape, Storage storage) {
  const auto [x, y, z] = counters(layout, Syms(layout.rank()), stored_shape, storage);
  return {product(x.counts) / texel_lanes, product(y.counts), product(z.counts)};
}

TexelPlace texel_place(const Layout& layout, std::span<const Sym> index,
                       std::span<const Sym> stored_shape, Storage storage) {
  const auto [x, y, z] = counters(layout, index, stored_shape, storage);
  const Sym column = flatten(x.values, x.counts);
  return {{column / texel_lanes, flatten(y.values, y.counts), flatten(z.values, z.counts)},
          column % texel_lanes};
}

}  // namespace pumice::ir
