// How long to measure.
#pragma once

#include <algorithm>
#include <chrono>

#include "pumice/session.h"

namespace pumice::cli {

/// Long enough for a GPU's clock to rise.
constexpr double warm_up_ms = 200;

class Stopwatch {
 public:
  double ms() const {
    return std::chrono::duration<double, std::milli>(Clock::now() - start_).count();
  }

 private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point start_ = Clock::now();
};

/// Since the start, or since the device was last kept busy.
inline Stopwatch lightly_loaded;

/// Replays the last run for at least warm_up_ms, and returns about how long it takes. After seconds
/// in which the host did most of the work the clock has fallen, and that is not enough: an H200
/// then copied at 1.6 TB/s, against its 3.9.
inline double warm_up_on_device(Session& session) {
  const double wanted_ms = lightly_loaded.ms() > 2000 ? 10 * warm_up_ms : warm_up_ms;
  const Stopwatch watch;
  const double run_ms = session.time_on_device(1).resident_ms;
  // Each call records its commands anew, so it must keep the device busy for much longer than that.
  const int runs =
      static_cast<int>(std::clamp(warm_up_ms / 4 / std::max(run_ms, 1e-3), 1.0, 1000.0));
  while (run_ms < warm_up_ms && watch.ms() < wanted_ms) session.time_on_device(runs);
  lightly_loaded = {};
  return run_ms;
}

inline bool is_gpu(const DeviceInfo& device) {
  return device.kind != "software" && device.kind != "reference";
}

/// 200, unless that would take too long. A GPU is given the time for 100 runs of 100 ms.
inline int sample_count(const DeviceInfo& device, double run_ms) {
  const double budget_ms = is_gpu(device) ? 10'000 : 1'000;
  return static_cast<int>(std::clamp(budget_ms / std::max(run_ms, 1e-3), 3.0, 200.0));
}

}  // namespace pumice::cli
