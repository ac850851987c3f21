// The constants of one Session on the device. There is one copy, whatever sizes it runs at.
#pragma once

#include <map>
#include <vector>

#include "runtime/arena.h"
#include "runtime/kernel_cache.h"

namespace pumice::runtime {

class WeightStore {
 public:
  WeightStore(const OpenDevice& device, KernelCache& kernels)
      : device_(device), kernels_(kernels) {}

  /// Where the `wanted` values of `graph` are, which must all be fixed. One that no earlier graph
  /// had is uploaded straight from the model's file, or computed on the device from what is.
  std::map<ir::ValueId, device::Span> load(const ir::Graph& graph,
                                           const std::vector<ir::ValueId>& wanted);

  int64_t bytes() const;

 private:
  const OpenDevice& device_;
  KernelCache& kernels_;
  FingerprintMap<device::Span> stored_;
  std::vector<Arena> arenas_;
  /// Large constants are known by their address, which must therefore never be reused.
  std::map<const std::byte*, Array> pinned_;
};

}  // namespace pumice::runtime
