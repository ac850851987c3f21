// The thread behind a Session's run_async.
#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>

#include "pumice/pending.h"

namespace pumice {

/// Carries out jobs in order. Its thread starts with the first.
class Worker {
 public:
  /// A job calls this before each step. It throws if the job has been cancelled, which is no longer
  /// possible once it has been called for the last.
  using Checkpoint = std::function<void(bool is_last)>;
  using Job = std::function<std::vector<Data>(const Checkpoint&)>;

  Worker() = default;
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;
  /// Finishes the jobs that it has.
  ~Worker();

  /// `make` is called under a lock, so jobs run in the order that they were made.
  Pending add(const std::function<Job()>& make);

 private:
  void work();

  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<std::pair<Job, Pending>> jobs_;
  bool is_ending_ = false;
  std::thread thread_;
};

}  // namespace pumice
