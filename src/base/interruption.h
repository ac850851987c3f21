// The places where long work can end early. See Interruptible.
#pragma once

#include <chrono>
#include <condition_variable>
#include <future>
#include <mutex>

#include "pumice/interruptible.h"

namespace pumice {

constexpr std::chrono::milliseconds interruption_interval(20);

/// Throws if this thread's work is no longer wanted. It is cheap enough to call for each kernel.
void check_interruption();
/// The same, however recent the last check was: before a step that cannot be taken back.
void check_interruption_now();

/// Whether this thread has an Interruptible.
bool is_interruptible();
/// Throws InputError inside its check: the work that it is in the middle of may be what it awaits.
void require_free_to_wait();

/// `lock` is open during each check, and stays so if one throws.
template <class Predicate>
void wait_interruptibly(std::condition_variable& changed, std::unique_lock<std::mutex>& lock,
                        const Predicate& is_ready) {
  while (!is_ready()) {
    if (changed.wait_for(lock, interruption_interval) == std::cv_status::no_timeout) continue;
    lock.unlock();
    check_interruption();
    lock.lock();
  }
}

template <class Future>
void wait_interruptibly(const Future& future) {
  while (future.wait_for(interruption_interval) != std::future_status::ready) check_interruption();
}

}  // namespace pumice
