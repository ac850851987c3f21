// A tensor in an image.
//
// Each texel holds four consecutive positions of the tensor's layout, and texels follow the
// layout's order: along the width, then the height, then the depth. So an image holds the same
// bytes as a buffer of that layout, and a tightly packed copy turns one into the other.
#pragma once

#include <array>
#include <span>

#include "ir/layout.h"
#include "pumice/dtype.h"
#include "pumice/storage.h"

namespace pumice::ir {

constexpr int64_t texel_lanes = 4;

/// Width, height and depth, or a texel's place along them.
using Texels = std::array<Sym, 3>;

/// Whether a texel can hold four of `dtype`: none has 64 bits to a lane.
bool fits_in_texel(DType dtype);

/// Whether the layout's packs are whole texels, as those of NC[p=4]HW and NHWC[a=8] are.
bool has_texels(const Layout& layout);

/// The axis along which all four lanes of a texel lie, or -1 if there is no one such axis.
int texel_axis(const Layout& layout);
/// The lanes of a texel that can hold an element: only the first, if that axis has extent 1.
int64_t filled_lanes(const Layout& layout, std::span<const Sym> shape);

/// The least extents of an image for a tensor whose layout has_texels. The width takes the packs
/// and the axis before them, the height the next axis, and the depth the rest: NC[p=4]HW is (W, H,
/// N * C / 4). In two dimensions the height takes the depth's share too.
Texels image_extents(const Layout& layout, std::span<const Sym> stored_shape, Storage storage);

/// Where an element is in such an image, or in any larger one.
struct TexelPlace {
  Texels texel;
  Sym lane;
};
TexelPlace texel_place(const Layout& layout, std::span<const Sym> index,
                       std::span<const Sym> stored_shape, Storage storage);

}  // namespace pumice::ir
