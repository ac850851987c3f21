// The constants of one Session on the device. There is one copy, whatever sizes it runs at.
#pragma once

#include <map>
#include <memory>
#include <set>
#include <vector>

#include "runtime/arena.h"
#include "runtime/kernel_cache.h"

namespace pumice::runtime {

class WeightStore {
 public:
  WeightStore(const OpenDevice& device, KernelCache& kernels)
      : device_(device), kernels_(kernels) {}

  struct Lease {
    std::map<ir::ValueId, device::Span> spans;
    /// The first graph's values stay for good. Later ones, which an input's value may have
    /// decided, last as long as somebody holds these.
    std::set<std::shared_ptr<const void>> owners;
  };

  /// Where the `wanted` values of `graph` are, which must all be fixed. One that no other graph
  /// has is uploaded straight from the model's file, or computed on the device from what is.
  Lease load(const ir::Graph& graph, const std::vector<ir::ValueId>& wanted);

  int64_t bytes() const;

 private:
  /// The values that one graph added.
  struct Shelf {
    Arena arena;
    /// Large constants are known by their address, which must not be reused meanwhile.
    std::vector<Array> pinned = {};
  };

  struct Stored {
    device::Span span;
    std::weak_ptr<const Shelf> shelf;
  };

  std::shared_ptr<const Shelf> add(const ir::Graph& graph,
                                   const std::map<Fingerprint, ir::ValueId>& values);

  const OpenDevice& device_;
  KernelCache& kernels_;
  FingerprintMap<Stored> stored_;
  std::vector<std::weak_ptr<const Shelf>> shelves_;
  std::shared_ptr<const Shelf> first_;
};

}  // namespace pumice::runtime
