#include "kernels/fitting.h"

#include <algorithm>

#include "base/error.h"
#include "kir/pool.h"
#include "kir/windows.h"

namespace pumice::kernels {
namespace {

using kir::Memory;

constexpr int64_t address_bytes = 8;
constexpr int64_t grid_height = 65535;

bool can_take_addresses(const kir::Kernel& kernel, const Target& target) {
  if (!target.features.address || !target.features.int64 || kernel.has_images()) return false;
  int64_t addresses = 0;
  for (const int place : kernel.arguments())
    addresses += kir::window_count(kernel.memories[place], target.limits.piece_bytes());
  return addresses * address_bytes <= target.limits.push_constant_bytes;
}

void require_within_limits(const kir::Kernel& kernel, const Target& target) {
  const Limits& limits = target.limits;
  const auto require_at_most = [&](int64_t needed, int64_t limit, std::string_view what) {
    require<UnsupportedError>(needed <= limit, "a kernel needs {} {}, but the limit of {} is {}",
                              needed, what, target.name, limit);
  };
  require_at_most(kernel.threads, limits.threads, "threads in a workgroup");
  require_at_most(kernel.shared_bytes(), limits.shared_bytes, "bytes of shared memory");
  require_at_most(kernel.grid_y, grid_height, "rows of workgroups");
  if (kernel.by_address) return;
  const auto images = [&](Memory::Kind kind) {
    return std::ranges::count_if(kernel.memories, [&](const Memory& memory) {
      return memory.is_image() && memory.kind == kind;
    });
  };
  const int64_t sampled = images(Memory::Kind::input);
  const int64_t stored = images(Memory::Kind::output);
  require_at_most(sampled, limits.sampled_images, "images to read");
  require_at_most(stored, limits.storage_images, "images to write");
  require_at_most(std::ssize(kernel.arguments()) - sampled - stored, limits.buffers,
                  message("buffers of up to {} bytes", limits.window_bytes()));
}

}  // namespace

void fit_to_target(kir::Kernel& kernel, const Target& target) {
  const Limits& limits = target.limits;
  kernel.by_address = can_take_addresses(kernel, target);
  if (!kernel.by_address) kir::pool_inputs(kernel, limits.buffers, limits.window_bytes());
  kir::split_arguments(kernel, kernel.by_address ? limits.piece_bytes() : limits.window_bytes());
  require_within_limits(kernel, target);
}

}  // namespace pumice::kernels
