#include "passes/layouts/formats.h"

#include <algorithm>

#include "base/lists.h"
#include "ir/texture.h"
#include "kernels/access.h"
#include "kernels/variants.h"

namespace pumice::passes {
namespace {

using ir::texel_lanes;

/// The axes that have more than one element, the last first.
std::vector<int> long_axes(const Syms& shape) {
  std::vector<int> axes;
  for (int axis = static_cast<int>(shape.size()); axis-- > 0;) {
    if (shape[axis].range().hi > 1) axes.push_back(axis);
  }
  return axes;
}

bool fits(const ir::Type& type, const ir::Format& format, const Limits& limits) {
  if (!ir::fits_in_texel(type.dtype) || !ir::has_texels(format.layout)) return false;
  const int64_t most = format.storage == Storage::texture2d ? limits.image_2d : limits.image_3d;
  const Syms capacity = ir::to_syms(ir::capacity_of(type.shape));
  // An image cannot be split, and drivers pad it.
  int64_t room =
      limits.piece_bytes() / 2 / (texel_lanes * static_cast<int64_t>(size_of(type.dtype)));
  for (const Sym& extent : ir::image_extents(format.layout, capacity, format.storage)) {
    if (extent.constant() <= 0 || extent.constant() > most) return false;
    room /= extent.constant();
  }
  return room > 0;
}

/// Two dimensions before three, whose images drivers pad more and cache less well.
Formats textures_with(const ir::Type& type, const std::vector<ir::Layout>& layouts,
                      const Limits& limits) {
  Formats formats;
  for (const Storage storage : {Storage::texture2d, Storage::texture3d}) {
    for (const ir::Layout& layout : layouts) {
      if (fits(type, {layout, storage}, limits)) formats.push_back({layout, storage});
    }
  }
  return formats;
}

/// The shape's own order, unless its last axis would make the image one texel wide; or else the
/// order with `axis` innermost, which gives other extents.
std::vector<ir::Layout> orders_with_texels(const ir::Type& type, int axis) {
  std::vector orders = {ir::Layout::row_major(type.rank()).packed(axis, texel_lanes),
                        ir::Layout::with_innermost(type.rank(), axis).packed(axis, texel_lanes)};
  if (type.shape.back() == 1) std::swap(orders[0], orders[1]);
  return orders;
}

}  // namespace

Formats buffer_formats(const ir::Type& type, const std::vector<int64_t>& packs) {
  Formats formats;
  for (const int axis : long_axes(type.shape)) {
    formats.push_back({formats.empty() ? ir::Layout::row_major(type.rank())
                                       : kernels::layout_along(type.rank(), axis, 1)});
    for (const int64_t pack : packs) {
      if (kernels::divides_into(type.shape[axis], pack))
        formats.push_back({kernels::layout_along(type.rank(), axis, pack)});
    }
  }
  return formats;
}

Formats texture_formats(const ir::Value& value, const Limits& limits) {
  const ir::Type& type = value.type;
  Formats formats;
  const auto add_first_of = [&](const std::vector<ir::Layout>& layouts) {
    const Formats fitting = textures_with(type, layouts, limits);
    if (!fitting.empty()) formats.push_back(fitting[0]);
  };
  if (value.is_prepacked) {
    const ir::Layout& layout = type.layout;
    add_first_of({ir::has_texels(layout)
                      ? layout
                      : layout.packed(layout.digits().back().axis, texel_lanes)});
    return formats;
  }
  std::vector<int> axes = long_axes(type.shape);
  // One element to a texel, which any kernel can store: a row's statistic, for example.
  if (type.rank() > 0 && type.shape.back().range().hi == 1) axes.push_back(type.rank() - 1);
  for (const int axis : axes) add_first_of(orders_with_texels(type, axis));
  return formats;
}

Formats required_formats(const kernels::Operand& operand, const ir::Type& type,
                         const Limits& limits) {
  const std::vector<ir::Layout> layouts = operand.required_layouts();
  return concatenated(
      map_each(layouts, [](const ir::Layout& layout) { return ir::Format{layout}; }),
      textures_with(type, layouts, limits));
}

ir::Format format_taken(const kernels::Operand& operand, const ir::Value& value,
                        const ir::Format& format, const Sym& texel_variable, const Limits& limits) {
  const auto is_taken = [&](const ir::Format& other) {
    return !operand.objection(other, texel_variable);
  };
  if (is_taken(format)) return format;
  if (is_taken({format.layout})) return {format.layout};
  const Formats others =
      concatenated(required_formats(operand, value.type, limits), texture_formats(value, limits));
  const auto found = std::ranges::find_if(others, is_taken);
  // If nothing will do, the verifier says so.
  return found == others.end() ? format : *found;
}

}  // namespace pumice::passes
