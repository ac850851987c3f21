// The thread behind a Session's run_async.
#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <functional>
#include <future>
#include <mutex>

#include "pumice/pending.h"

namespace pumice {

/// Carries out jobs in order. Its thread starts with the first.
class Worker {
 public:
  /// A job calls this before it changes anything. It throws if the job has been cancelled, which is
  /// no longer possible afterwards. Until then, cancelling interrupts the job.
  using Commit = std::function<void()>;
  using Job = std::function<std::vector<Data>(const Commit&)>;

  Worker() = default;
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;
  /// Finishes the jobs that it has. If it is interrupted, it cancels them instead.
  ~Worker();

  /// `make` is called under a lock, so jobs run in the order that they were made.
  Pending add(const std::function<Job()>& make);

 private:
  void work();

  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<std::pair<Job, Pending>> jobs_;
  bool is_ending_ = false;
  std::atomic<bool> cancels_all_ = false;
  std::future<void> thread_;
};

}  // namespace pumice
