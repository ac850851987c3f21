// Keeps a GPU's clock up between sparse runs. Under Vulkan an H100 lowers it from 1980 to 345 MHz
// within seconds, unless it is busy for about half of the time.
#pragma once

#include <chrono>
#include <condition_variable>
#include <mutex>
#include <thread>

#include "runtime/devices.h"

namespace pumice::runtime {

/// Submits a short kernel of one workgroup, again and again, from a thread of its own.
class KeepWarm {
 public:
  KeepWarm(const OpenDevice& device, std::chrono::duration<double> time);
  KeepWarm(const KeepWarm&) = delete;
  KeepWarm& operator=(const KeepWarm&) = delete;
  ~KeepWarm();

  /// Before a run, and after it: the time then starts anew.
  void pause();
  void resume();

 private:
  using Clock = std::chrono::steady_clock;
  void work();

  Clock::duration time_;
  std::unique_ptr<device::Buffer> result_;
  std::unique_ptr<device::Pipeline> pipeline_;
  std::unique_ptr<device::Recording> recording_;
  std::mutex mutex_;
  std::condition_variable changed_;
  Clock::time_point until_;
  bool is_ending_ = false;
  std::thread thread_;
};

}  // namespace pumice::runtime
