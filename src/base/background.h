// Work on another thread that ends early when its result is no longer wanted.
#pragma once

#include <atomic>
#include <functional>
#include <future>

#include "base/interruption.h"
#include "pumice/error.h"

namespace pumice {

template <class Result>
class Background {
 public:
  explicit Background(std::function<Result()> task)
      : result_(std::async(std::launch::async, [this, task = std::move(task)] {
          const Interruptible until_dropped([this] {
            if (is_dropped_) throw Error("the result is no longer wanted");
          });
          return task();
        })) {}
  Background(const Background&) = delete;
  Background& operator=(const Background&) = delete;
  /// Waits for the task's next check_interruption.
  ~Background() { is_dropped_ = true; }

  /// Once. Throws what the task threw.
  Result get() {
    wait_interruptibly(result_);
    return result_.get();
  }

 private:
  std::atomic<bool> is_dropped_ = false;
  std::future<Result> result_;
};

}  // namespace pumice
