// The memory of what crosses between the host and a Program's kernels.
#pragma once

#include <span>
#include <vector>

#include "base/transfers.h"
#include "runtime/arena.h"

namespace pumice::runtime {

class Staging {
 public:
  /// One that neither goes in nor comes back is written and ignored.
  struct Slot {
    int64_t bytes = 0;  ///< With none, it gets no memory.
    bool goes_in = false;
    bool comes_back = false;

    bool operator==(const Slot&) const = default;
  };

  Staging(const OpenDevice& device, std::vector<Slot> slots);

  const std::vector<Slot>& slots() const { return slots_; }
  /// Where kernels find a slot, where the host writes it, and where the host reads it.
  const device::Span& on_device(size_t slot) const { return on_device_[slot]; }
  std::byte* source(size_t slot) const { return sources_[slot].host(); }
  const std::byte* result(size_t slot) const { return results_[slot].host(); }
  /// Those two are for a few words. An array may lie in several allocations, with a copy for each.
  std::vector<Transfer> transfers_in(size_t slot, const Array& array) const;
  std::vector<Transfer> transfers_out(size_t slot, Array& array) const;

  /// `kernels`, between the copies that they need.
  std::vector<device::Command> around(std::span<const device::Command> kernels) const;

 private:
  /// A span for each slot, in a new arena for those that `is_chosen`; the others' stay as they are.
  void allocate(const OpenDevice& device, device::MemoryKind kind, bool (*is_chosen)(const Slot&),
                std::vector<device::Span>& spans);

  std::vector<Slot> slots_;
  int64_t alignment_;
  std::vector<Arena> arenas_;
  std::vector<device::Span> on_device_;
  std::vector<device::Span> sources_;
  std::vector<device::Span> results_;
};

}  // namespace pumice::runtime
