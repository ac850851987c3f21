// Packs tensors into a few large blocks, by lifetime.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "target/target.h"

namespace pumice::runtime {

/// The bytes that a buffer must have to hold so many.
int64_t whole_granules(int64_t bytes);

/// Lifetimes are in levels of the schedule, so that reusing memory never adds a barrier.
struct Request {
  int64_t bytes;
  int first;  ///< The levels that first write it and last read it.
  int last;
  int64_t alignment = 1;  ///< If it needs more than any buffer does.
};

struct MemoryPlan {
  struct Place {
    size_t block;
    int64_t offset;
    int64_t bytes;
  };

  std::vector<Place> places;  ///< One per request.
  /// One is larger than an allocation only if a single tensor is.
  std::vector<int64_t> block_bytes;
  /// The most that is alive at once: no plan can be smaller.
  int64_t live_bytes = 0;

  int64_t total_bytes() const;
};

/// Throws OutOfMemoryError for what the limits cannot hold.
MemoryPlan plan_memory(std::span<const Request> requests, const Limits& limits);

/// The same for tensors that are all alive together, placed one after the other.
MemoryPlan plan_in_order(std::span<const Request> requests, const Limits& limits);

}  // namespace pumice::runtime
