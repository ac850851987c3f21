#include "kernels/accessor.h"

#include "base/lists.h"
#include "ir/texture.h"

namespace pumice::kernels {
namespace {

std::variant<kir::Buffer, kir::Image> declare(kir::Builder& k, kir::Memory::Kind kind,
                                              std::string name, const ir::Value& value) {
  const ir::Type& type = value.type;
  if (type.storage != Storage::buffer) {
    return kir::Image(k, kind, std::move(name), type.dtype, type.storage,
                      ir::image_extents(type.layout, value.stored_shape(), type.storage));
  }
  if (kind == kir::Memory::Kind::shared)
    return kir::Buffer::shared(k, std::move(name), type.dtype, value.capacity_bytes() / 4);
  // A caller's tensor is only as large as its actual shape.
  const Sym count = product(type.layout.padded(value.stored_shape()));
  return kind == kir::Memory::Kind::output
             ? kir::Buffer::output(k, std::move(name), type.dtype, count)
             : kir::Buffer::input(k, std::move(name), type.dtype, count);
}

}  // namespace

Accessor::Accessor(kir::Builder& k, kir::Memory::Kind kind, std::string name,
                   const ir::Value& value)
    : layout_(value.type.layout),
      storage_(value.type.storage),
      shape_(value.stored_shape()),
      memory_(declare(k, kind, std::move(name), value)) {}

kir::Value Accessor::load(std::span<const Sym> index, kir::Value guard) const {
  if (const auto* buffer = std::get_if<kir::Buffer>(&memory_))
    return buffer->load(layout_.offset(index, shape_), guard);
  const auto [texel, lane] = ir::texel_place(layout_, index, shape_, storage_);
  return std::get<kir::Image>(memory_).load(texel, lane, guard);
}

void Accessor::store(std::span<const Element> elements) const {
  if (const auto* buffer = std::get_if<kir::Buffer>(&memory_)) {
    return buffer->store(map_each(elements, [&](const Element& e) {
      return kir::Element{layout_.offset(e.index, shape_), e.value, e.guard};
    }));
  }
  const auto lanes = map_each(elements, [&](const Element& e) {
    const auto [texel, lane] = ir::texel_place(layout_, e.index, shape_, storage_);
    return kir::Image::Element{texel, lane, e.value, e.guard};
  });
  std::get<kir::Image>(memory_).store(lanes, ir::filled_lanes(layout_, shape_));
}

void Accessor::store_run(const Sym& position, const kir::Values& values) const {
  if (const auto* buffer = std::get_if<kir::Buffer>(&memory_))
    return buffer->store(position, values);
  const auto& image = std::get<kir::Image>(memory_);
  const auto& [width, height, depth] = image.extents();
  std::vector<kir::Image::Element> lanes;
  for (const kir::Value value : values) {
    const Syms at =
        unflatten(position + std::ssize(lanes), Syms{depth, height, width, ir::texel_lanes});
    lanes.push_back({{at[2], at[1], at[0]}, at[3], value, value.builder().boolean(true)});
  }
  image.store(lanes);
}

}  // namespace pumice::kernels
