#include "runtime/arena.h"

#include <algorithm>
#include <set>

#include "base/error.h"
#include "device/pieces.h"
#include "ir/texture.h"

namespace pumice::runtime {
namespace {

/// Only a discrete GPU has memory apart from the host's.
bool takes_device_memory(const OpenDevice& device, device::MemoryKind kind) {
  return !device::is_host_memory(kind) || device.info.kind != "discrete";
}

/// Of images that lie apart from their blocks, and of the blocks that hold a buffer too.
int64_t bytes_apart(const MemoryPlan& plan, std::span<const Tenant> tenants) {
  std::set<std::tuple<size_t, int64_t, std::optional<device::ImageType>>> counted;
  int64_t total = 0;
  for (size_t i = 0; i < tenants.size(); ++i) {
    const auto [block, offset, bytes] = plan.places[i];
    const std::optional<device::ImageType>& image = tenants[i].image;
    if (counted.emplace(block, image ? offset : 0, image).second)
      total += image ? bytes : plan.block_bytes[block];
  }
  return total;
}

}  // namespace

Tenant tenant_for(const ir::Value& value) {
  const ir::Type& type = value.type;
  Tenant tenant = {value.capacity_bytes()};
  if (type.storage == Storage::buffer) return tenant;
  const ir::Texels texels =
      ir::image_extents(type.layout, ir::to_syms(ir::capacity_of(type.shape)), type.storage);
  const auto extent = [&](size_t axis) { return std::max<int64_t>(texels.at(axis).constant(), 1); };
  tenant.image = {type.storage, type.dtype, {extent(0), extent(1), extent(2)}};
  return tenant;
}

Arena Arena::by_lifetime(const OpenDevice& device, std::span<const Tenant> tenants) {
  return {device, tenants, device::MemoryKind::device, plan_memory};
}

Arena Arena::in_order(const OpenDevice& device, std::span<const Tenant> tenants,
                      device::MemoryKind kind) {
  return {device, tenants, kind, plan_in_order};
}

/// Only an image that exists can say how much memory it needs.
Arena::Arena(const OpenDevice& device, std::span<const Tenant> tenants, device::MemoryKind kind,
             Planner planner) {
  std::vector<Request> requests;
  device::Needs of_all;
  for (const Tenant& tenant : tenants) {
    images_.push_back(tenant.image ? device.device->create_image(*tenant.image) : nullptr);
    const device::Needs needs =
        tenant.image ? images_.back()->needs() : device::Needs{tenant.bytes};
    require<OutOfMemoryError>(!tenant.image || needs.bytes <= device.target.limits.piece_bytes(),
                              "an image of {} bytes is too large for one allocation", needs.bytes);
    requests.push_back({needs.bytes, tenant.first, tenant.last, needs.alignment});
    of_all.alignment = std::max(of_all.alignment, needs.alignment);
    of_all.memory_types &= needs.memory_types;
    of_all.is_apart |= needs.is_apart;
  }
  plan_ = planner(requests, device.target.limits);
  if (device.budget && takes_device_memory(device, kind))
    charge_ =
        device.budget->charge(of_all.is_apart ? bytes_apart(plan_, tenants) : plan_.total_bytes());
  for (const int64_t bytes : plan_.block_bytes)
    blocks_.push_back(
        device::allocate_in_pieces(*device.device, device.target.limits, bytes, kind, of_all));
  for (size_t i = 0; i < images_.size(); ++i) {
    if (images_[i]) images_[i]->bind(device::pieces_of((*this)[i])[0]);
  }
}

device::Span Arena::operator[](size_t tenant) const {
  const auto [block, offset, bytes] = plan_.places[tenant];
  return {blocks_[block].get(), offset, bytes, images_[tenant].get()};
}

}  // namespace pumice::runtime
