// Ending a long call early.
#pragma once

#include <chrono>
#include <functional>

// Declared before the rest, so that it stays out of the shared library's exports.
namespace pumice {
struct InterruptibleAccess;
}  // namespace pumice

#pragma GCC visibility push(default)
namespace pumice {

/// While it lives, this thread's calls that compile, run or wait call `check` on this thread, at
/// most every 20 ms, and before state advances. Whatever it throws ends the call. The Session stays
/// usable and its state does not advance, but a tensor of Fetch::into may be partly written.
class Interruptible {
 public:
  explicit Interruptible(std::function<void()> check);
  Interruptible(const Interruptible&) = delete;
  Interruptible& operator=(const Interruptible&) = delete;
  ~Interruptible();

 private:
  friend struct InterruptibleAccess;

  std::function<void()> check_;
  std::chrono::steady_clock::time_point due_;
  Interruptible* outer_;
};

}  // namespace pumice
#pragma GCC visibility pop
