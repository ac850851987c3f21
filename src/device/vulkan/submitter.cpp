#include "device/vulkan/submitter.h"

#include <chrono>

#include "base/environment.h"
#include "pumice/error.h"

namespace pumice::device::vulkan {
namespace {

/// On an H100, a thread that sleeps wakes 37 us later than one that polls. Past this time that no
/// longer matters, and the core is better left to others.
constexpr std::chrono::milliseconds spin_time(5);

constexpr std::string_view running = "running the model";

/// GPU-assisted validation 1.4.341 may still list a submit whose semaphore has signalled, and
/// crashes if its commands are freed meanwhile (Vulkan-ValidationLayers#12956).
bool layer_needs_idle_queue() {
  static const bool is_assisted = environment("VK_LAYER_GPUAV_ENABLE") == "1";
  return is_assisted;
}

}  // namespace

Submitter::Submitter(std::shared_ptr<Context> context)
    : context_(std::move(context)), api_(context_->api()) {
  if (!context_->adapter().has_timelines()) {
    fence_ = {context_, api_.CreateFence, api_.DestroyFence,
              VkFenceCreateInfo{VK_STRUCTURE_TYPE_FENCE_CREATE_INFO}, "creating a fence"};
    return;
  }
  const VkSemaphoreTypeCreateInfo type = {.sType = VK_STRUCTURE_TYPE_SEMAPHORE_TYPE_CREATE_INFO,
                                          .semaphoreType = VK_SEMAPHORE_TYPE_TIMELINE};
  timeline_ = {context_, api_.CreateSemaphore, api_.DestroySemaphore,
               VkSemaphoreCreateInfo{VK_STRUCTURE_TYPE_SEMAPHORE_CREATE_INFO, &type},
               "creating a semaphore"};
}

void Submitter::run(VkCommandBuffer commands, Waiting waiting) {
  submit(commands);
  try {
    wait(waiting);
  } catch (const Error&) {
    context_->drain();
    throw;
  }
  if (layer_needs_idle_queue()) context_->drain();
}

void Submitter::wait(Waiting waiting) const {
  // A software driver needs the core that polling would take.
  if (waiting == Waiting::eager && !context_->target().is_software) {
    const auto deadline = std::chrono::steady_clock::now() + spin_time;
    while (std::chrono::steady_clock::now() < deadline) {
      if (has_ended()) return;
    }
  }
  sleep_until_ended();
}

void Submitter::submit(VkCommandBuffer commands) {
  VkSubmitInfo info = {.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
                       .commandBufferCount = 1,
                       .pCommandBuffers = &commands};
  if (VkFence fence = fence_.get()) {
    context_->check(api_.ResetFences(context_->device(), 1, &fence), "resetting a fence");
    context_->submit(info, fence);
    return;
  }
  ++submits_;
  const VkTimelineSemaphoreSubmitInfo value = {
      .sType = VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO,
      .signalSemaphoreValueCount = 1,
      .pSignalSemaphoreValues = &submits_};
  VkSemaphore timeline = timeline_.get();
  info.pNext = &value;
  info.signalSemaphoreCount = 1;
  info.pSignalSemaphores = &timeline;
  context_->submit(info, VK_NULL_HANDLE);
}

bool Submitter::has_ended() const {
  if (VkFence fence = fence_.get()) {
    const VkResult status = api_.GetFenceStatus(context_->device(), fence);
    context_->check(status, running);
    return status == VK_SUCCESS;
  }
  uint64_t ended = 0;
  context_->check(api_.GetSemaphoreCounterValueKHR(context_->device(), timeline_.get(), &ended),
                  running);
  return ended == submits_;
}

void Submitter::sleep_until_ended() const {
  if (VkFence fence = fence_.get()) {
    context_->check(api_.WaitForFences(context_->device(), 1, &fence, VK_TRUE, UINT64_MAX),
                    running);
    return;
  }
  VkSemaphore timeline = timeline_.get();
  const VkSemaphoreWaitInfo info = {.sType = VK_STRUCTURE_TYPE_SEMAPHORE_WAIT_INFO,
                                    .semaphoreCount = 1,
                                    .pSemaphores = &timeline,
                                    .pValues = &submits_};
  context_->check(api_.WaitSemaphoresKHR(context_->device(), &info, UINT64_MAX), running);
}

}  // namespace pumice::device::vulkan
