#include "base/interruption.h"

#include <utility>

#include "base/error.h"
#include "base/process.h"

namespace pumice {
namespace {

using Clock = std::chrono::steady_clock;

thread_local Interruptible* innermost = nullptr;
thread_local bool is_checking = false;

/// A check may call pumice itself, and must not be called again from there.
class Checking {
 public:
  Checking() : scope_(std::exchange(innermost, nullptr)), was_(std::exchange(is_checking, true)) {}
  Checking(const Checking&) = delete;
  Checking& operator=(const Checking&) = delete;
  ~Checking() {
    innermost = scope_;
    is_checking = was_;
  }

 private:
  Interruptible* scope_;
  bool was_;
};

}  // namespace

struct InterruptibleAccess {
  /// The time counts from the first chance to check, so that a short run never reads the clock.
  static void check_if_due(Interruptible& scope) {
    if (Clock::now() < scope.due_) return;
    if (scope.due_ != Clock::time_point()) check(scope);
    scope.due_ = Clock::now() + interruption_interval;
  }

  static void check(Interruptible& scope) {
    const Checking checking;
    scope.check_();
  }
};

Interruptible::Interruptible(std::function<void()> check)
    : check_(std::move(check)), outer_(innermost) {
  if (check_) innermost = this;
}

Interruptible::~Interruptible() { innermost = outer_; }

void check_interruption() {
  require_not_exiting();
  if (innermost != nullptr) InterruptibleAccess::check_if_due(*innermost);
}

void check_interruption_now() {
  if (innermost != nullptr) InterruptibleAccess::check(*innermost);
}

void require_free_to_wait() {
  require<InputError>(!is_checking,
                      "a signal handler or an Interruptible's check cannot wait for a Session, a "
                      "run or a Tensor that is in use");
}

bool is_interruptible() { return innermost != nullptr; }

}  // namespace pumice
