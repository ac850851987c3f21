// Submitting a command buffer, and seeing it end.
#pragma once

#include "device/device.h"
#include "device/vulkan/context.h"

namespace pumice::device::vulkan {

/// Waits on a timeline semaphore where the device has them, and otherwise on a fence. On an H100,
/// the end of a run that the host reads from shows 13 us sooner on the first.
class Submitter {
 public:
  explicit Submitter(std::shared_ptr<Context> context);

  /// Returns when the commands have ended.
  void run(VkCommandBuffer commands, Waiting waiting);

 private:
  void submit(VkCommandBuffer commands);
  void wait(Waiting waiting) const;
  bool has_ended() const;
  void sleep_until_ended() const;

  std::shared_ptr<Context> context_;
  const Api& api_;
  Owned<VkSemaphore> timeline_;
  uint64_t submits_ = 0;
  Owned<VkFence> fence_;
};

}  // namespace pumice::device::vulkan
