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

/// Replays the last run, which takes about `run_ms`, for at least warm_up_ms.
inline void warm_up_on_device(Session& session, double run_ms) {
  if (run_ms >= warm_up_ms) return;  // That run was warm-up enough.
  const int runs = run_ms < 10 ? 10 : 1;
  for (const Stopwatch watch; watch.ms() < warm_up_ms;) session.time_on_device(runs);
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
