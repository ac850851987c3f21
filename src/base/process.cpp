#include "base/process.h"

#ifndef _WIN32
#include <pthread.h>
#endif
#ifdef __linux__
#include <sys/syscall.h>
#include <unistd.h>
#endif

#include <atomic>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <iostream>
#include <mutex>
#include <thread>
#include <vector>

#include "base/error.h"
#include "base/lists.h"

namespace pumice {
namespace {

/// For a driver that does not answer.
constexpr std::chrono::seconds longest_wait_at_exit(10);

std::atomic<int> forks = 0;
std::atomic<bool> has_begun_to_exit = false;
thread_local bool is_the_one_that_exits = false;
std::atomic<int> all_work = 0;
thread_local int own_work = 0;
std::atomic<const Origin*> origin_of_drivers = nullptr;

int forks_so_far() {
#ifndef _WIN32
  [[maybe_unused]] static const int once = pthread_atfork(nullptr, nullptr, [] {
    ++forks;
    all_work = own_work;
  });
#endif
  return forks;
}

/// In a forked child, a driver's exit handlers hang or crash, and NVIDIA's take the parent's device
/// with them. They cannot be withdrawn, so the process ends before them. Only glibc tells a handler
/// the status; one that is added during `exit` runs next.
void skip_inherited_handlers() {
#ifdef __GLIBC__
  const Origin* origin = origin_of_drivers;
  if (origin == nullptr || !origin->is_inherited()) return;
  const auto leave = [](int status, void* /*unused*/) {
    std::cout.flush();
    std::clog.flush();
    (void)std::fflush(nullptr);
    std::_Exit(status);
  };
  on_exit(leave, nullptr);
#endif
}

void end_other_work() noexcept {
  skip_inherited_handlers();
  is_the_one_that_exits = true;
  if (has_begun_to_exit.exchange(true)) return;
  const auto deadline = std::chrono::steady_clock::now() + longest_wait_at_exit;
  while (all_work > own_work && std::chrono::steady_clock::now() < deadline)
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
}

#ifdef __linux__
/// A driver makes some of its static objects late, and `exit` destroys those before it calls any
/// handler of ours. But the main thread's own objects go first of all.
[[maybe_unused]] const bool watches_main_thread = []() noexcept {
  struct Watch {
    ~Watch() { end_other_work(); }
  };
  if (syscall(SYS_gettid) != getpid()) return false;
  [[maybe_unused]] thread_local const Watch watch;
  return true;
}();
#endif

}  // namespace

Origin::Origin() : forks_(forks_so_far()) {}

bool Origin::is_inherited() const { return forks_ != forks; }

void Origin::require_here(std::string_view what) const {
  require<DeviceError>(!is_inherited(),
                       "{} before this process was forked, and cannot be used in it. Fork before "
                       "the first use of pumice, or start processes anew (in Python, with "
                       "multiprocessing's 'spawn')",
                       what);
}

AtWork::AtWork() {
  forks_so_far();
  ++all_work;
  ++own_work;
}

AtWork::~AtWork() {
  --own_work;
  --all_work;
}

bool is_exiting() { return has_begun_to_exit && !is_the_one_that_exits; }

void require_not_exiting() { require<DeviceError>(!is_exiting(), "the process is exiting"); }

void require_own_drivers() {
  static const Origin first_use;
  origin_of_drivers = &first_use;
  first_use.require_here("the GPU's driver was loaded");
  require_not_exiting();
}

/// Handlers run in reverse order, so one is needed after each driver has registered its own.
void end_work_at_exit(const void* device) {
  static auto& mutex = *new std::mutex();
  static auto& known = *new std::vector<const void*>();
  const std::scoped_lock lock(mutex);
  if (!contains(known, device) && std::atexit(end_other_work) == 0) known.push_back(device);
}

}  // namespace pumice
