// Buffers and images, together in a few large allocations.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "ir/graph.h"
#include "runtime/devices.h"
#include "runtime/memory_plan.h"

namespace pumice::runtime {

/// Something that needs memory.
struct Tenant {
  int64_t bytes = 0;  ///< Of a buffer.
  std::optional<device::ImageType> image = {};
  int first = 0;  ///< As in a Request.
  int last = 0;
};

/// What holds `value` at its largest sizes.
Tenant tenant_for(const ir::Value& value);

/// Throws OutOfMemoryError if the device's budget has no room for it.
class Arena {
 public:
  Arena() = default;
  /// Tenants that are never alive together may share bytes.
  static Arena by_lifetime(const OpenDevice& device, std::span<const Tenant> tenants);
  /// One after the other.
  static Arena in_order(const OpenDevice& device, std::span<const Tenant> tenants,
                        device::MemoryKind kind = device::MemoryKind::device);

  const MemoryPlan& plan() const { return plan_; }
  size_t size() const { return plan_.places.size(); }
  device::Span operator[](size_t tenant) const;

 private:
  using Planner = MemoryPlan (*)(std::span<const Request>, const Limits&);
  Arena(const OpenDevice& device, std::span<const Tenant> tenants, device::MemoryKind kind,
        Planner planner);

  MemoryPlan plan_;
  Budget::Charge charge_;
  std::vector<std::unique_ptr<device::Buffer>> blocks_;
  std::vector<std::unique_ptr<device::Image>> images_;  // null for a tenant that is none
};

}  // namespace pumice::runtime
