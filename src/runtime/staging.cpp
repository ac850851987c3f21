#include "runtime/staging.h"

#include <algorithm>

#include "device/pieces.h"

namespace pumice::runtime {
namespace {

using device::MemoryKind;
using device::Span;

/// The host writes up to so much straight into the device's memory, which saves a copy and a
/// barrier. On an H100 that is 43 us for 602 KB, and the way through host memory takes about as
/// long.
constexpr int64_t max_mapped_bytes = int64_t{1} << 19U;

/// Appends a copy, or extends the last one if this continues it on both sides.
void add_copy(std::vector<device::Command>& commands, const Span& from, const Span& to,
              int64_t alignment) {
  auto* last = commands.empty() ? nullptr : std::get_if<device::Copy>(&commands.back());
  if (last != nullptr && last->from.buffer == from.buffer && last->to.buffer == to.buffer) {
    const int64_t distance = from.offset - last->from.offset;
    if (distance == to.offset - last->to.offset && distance > 0 &&
        distance < last->from.size + alignment) {
      last->from.size = last->to.size = distance + from.size;
      return;
    }
  }
  commands.emplace_back(device::Copy{from, to});
}

}  // namespace

/// Slots follow each other alike on both sides, so that one copy moves them all.
Staging::Staging(const OpenDevice& device, std::vector<Slot> slots)
    : slots_(std::move(slots)), alignment_(device.target.limits.buffer_alignment) {
  int64_t inward = 0;
  for (const Slot& slot : slots_) inward += slot.goes_in ? slot.bytes : 0;
  const auto goes_in = [](const Slot& slot) { return slot.goes_in; };
  allocate(device, inward <= max_mapped_bytes ? MemoryKind::mapped : MemoryKind::device, goes_in,
           on_device_);
  sources_ = on_device_;
  const auto is_out_of_reach = [](const Span& span) {
    return span.buffer != nullptr && span.buffer->host() == nullptr;
  };
  if (std::ranges::any_of(sources_, is_out_of_reach))
    allocate(device, MemoryKind::upload, goes_in, sources_);
  allocate(
      device, MemoryKind::device, [](const Slot& slot) { return !slot.goes_in; }, on_device_);
  allocate(
      device, MemoryKind::download, [](const Slot& slot) { return slot.comes_back; }, results_);
}

void Staging::allocate(const OpenDevice& device, MemoryKind kind, bool (*is_chosen)(const Slot&),
                       std::vector<Span>& spans) {
  std::vector<size_t> chosen;
  std::vector<Tenant> tenants;
  for (size_t i = 0; i < slots_.size(); ++i) {
    if (slots_[i].bytes == 0 || !is_chosen(slots_[i])) continue;
    chosen.push_back(i);
    tenants.push_back({slots_[i].bytes});
  }
  const Arena& arena = arenas_.emplace_back(Arena::in_order(device, tenants, kind));
  spans.resize(slots_.size());
  for (size_t i = 0; i < chosen.size(); ++i) spans[chosen[i]] = arena[i];
}

std::vector<Transfer> Staging::transfers_in(size_t slot, const Array& array) const {
  return device::transfers_to(sources_[slot].part(0, static_cast<int64_t>(array.nbytes())),
                              array.data());
}

std::vector<Transfer> Staging::transfers_out(size_t slot, Array& array) const {
  return device::transfers_from(results_[slot].part(0, static_cast<int64_t>(array.nbytes())),
                                array.mutable_data());
}

std::vector<device::Command> Staging::around(std::span<const device::Command> kernels) const {
  std::vector<device::Command> commands;
  for (size_t i = 0; i < slots_.size(); ++i) {
    if (slots_[i].goes_in && sources_[i] != on_device_[i])
      add_copy(commands, sources_[i], on_device_[i], alignment_);
  }
  commands.insert(commands.end(), kernels.begin(), kernels.end());
  for (size_t i = 0; i < slots_.size(); ++i) {
    if (results_[i].size > 0) add_copy(commands, on_device_[i], results_[i], alignment_);
  }
  return commands;
}

}  // namespace pumice::runtime
