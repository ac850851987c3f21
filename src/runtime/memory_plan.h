// Packs tensors into a few large buffers, by lifetime.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "device/device.h"

namespace pumice::runtime {

/// Lifetimes are in levels of the schedule, so that reusing memory never adds a barrier.
struct Request {
  int64_t bytes;
  int first;  ///< The levels that write it and last read it.
  int last;
};

struct MemoryPlan {
  struct Place {
    size_t block;
    int64_t offset;
    int64_t bytes;
  };

  std::vector<Place> places;  ///< One per request.
  std::vector<int64_t> block_bytes;
  /// The most that is alive at once: no plan can be smaller.
  int64_t live_bytes = 0;

  int64_t total_bytes() const;
};

/// Throws OutOfMemoryError for what the limits cannot hold.
MemoryPlan plan_memory(std::span<const Request> requests, const Limits& limits);

/// The same for tensors that are all alive together, placed one after the other.
MemoryPlan plan_in_order(std::span<const int64_t> bytes, const Limits& limits);

/// The memory of a plan.
class Arena {
 public:
  Arena() = default;
  Arena(device::Device& device, MemoryPlan plan, device::MemoryKind kind);

  const MemoryPlan& plan() const { return plan_; }
  device::Span operator[](size_t request) const;

 private:
  MemoryPlan plan_;
  std::vector<std::unique_ptr<device::Buffer>> blocks_;
};

}  // namespace pumice::runtime
